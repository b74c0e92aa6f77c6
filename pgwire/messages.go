package pgwire

import (
	"crypto/tls"
	"encoding/binary"
	"encoding/json"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/session"
)

// purpose is what a gateway opened a link for.
type purpose uint8

const (
	toIdentify purpose = iota + 1
	toConnect
	toResume
	toCancel
	toSetPassword
)

// opening is the first message on a link.
type opening struct {
	Purpose purpose
	Login   session.Login // without its TLS
	// TLSVersion is zero without TLS.
	TLSVersion, CipherSuite uint16
	Exposed                 bool
	// Verifier is what the client satisfied, or what is to be stored.
	Verifier string
	State    []byte
	// PID and Secret are those of a request to cancel.
	PID    int32
	Secret []byte
}

func (o *opening) setLogin(login session.Login) {
	o.Login = login
	if login.TLS != nil {
		o.Login.TLS, o.TLSVersion, o.CipherSuite = nil, login.TLS.Version, login.TLS.CipherSuite
	}
}

func (o *opening) login() session.Login {
	login := o.Login
	if o.TLSVersion != 0 {
		login.TLS = &tls.ConnectionState{Version: o.TLSVersion, CipherSuite: o.CipherSuite}
	}
	return login
}

// identity answers toIdentify.
type identity struct {
	Role     catalog.OID
	Verifier string
}

func toJSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // the types are plain data
	}
	return encoded
}

// The first byte of a gateway's later messages.
const (
	sendsBatch = iota // the client's bytes follow
	sendsCancel
	sendsHangUp  // the client has gone, perhaps after sending more requests
	sendsConsent // answers forewarning
)

// replyKind says what a host does after a reply.
type replyKind uint8

const (
	broken      replyKind = iota // no reply: the link has broken
	busy                         // goes on
	hungry                       // waits for a batch
	forewarning                  // waits to commit, in a way that the requests may not show
	// These end the link.
	ended
	violated   // ended by refusing a message
	handedBack // has read nothing since the last reply, when the session was at rest
	identified // the output is an identity
	refused    // the output is the error that the opening met
	stored     // answers toSetPassword
)

// reply is a message from a host.
type reply struct {
	kind replyKind
	// batches counts those that the host has begun to read, modulo 256. A timeout
	// can make it reply while a batch is on its way.
	batches uint8
	// status is that of the ReadyForQuery in output, or zero.
	status            byte
	inBlock, skipping bool
	changes           []byte // for session.State
	output            []byte // whole messages for the client
}

const (
	inBlockFlag = 1 << iota
	skippingFlag
)

func (r *reply) send(ch *channel) error {
	var flags byte
	if r.inBlock {
		flags |= inBlockFlag
	}
	if r.skipping {
		flags |= skippingFlag
	}
	return ch.send(binary.BigEndian.AppendUint32([]byte{byte(r.kind), r.batches, r.status, flags}, uint32(len(r.changes))), r.changes, r.output)
}

func decodeReply(message []byte) reply {
	f := fields{rest: message}
	head := f.bytes(4)
	changes := f.bytes(int(f.int32()))
	if f.short {
		return reply{kind: broken}
	}
	return reply{kind: replyKind(head[0]), batches: head[1], status: head[2],
		inBlock: head[3]&inBlockFlag != 0, skipping: head[3]&skippingFlag != 0, changes: changes, output: f.rest}
}
