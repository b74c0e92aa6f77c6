// Package protocol reads and writes the messages of PostgreSQL's wire protocol. It is
// internal to txdb.
//
// A [Reader] splits a client's bytes into messages, [Fields] takes one apart, and a
// [Writer] buffers the replies. None of them knows about sockets, so they serve a
// direct connection and both ends of the cluster's proxy alike.
//
// A round is the requests up to one that ReadyForQuery answers. The messages of an
// ordinary round are decoded and encoded in place, because pgproto3 allocates for
// each message. pgproto3 encodes the rare ones.
package protocol

// The types of a client's messages.
const (
	Bind         = 'B'
	Close        = 'C'
	CopyData     = 'd' // a server sends it too
	CopyDone     = 'c' // a server sends it too
	CopyFail     = 'f'
	Describe     = 'D'
	Execute      = 'E'
	Flush        = 'H'
	FunctionCall = 'F'
	Parse        = 'P'
	Query        = 'Q'
	SASLResponse = 'p'
	Sync         = 'S'
	Terminate    = 'X'
)

// The types of a server's messages that have no body. See [Writer.Signal].
const (
	ParseComplete   = '1'
	BindComplete    = '2'
	CloseComplete   = '3'
	NoData          = 'n'
	PortalSuspended = 's'
)

// The types of the other server's messages that a Writer encodes itself.
const (
	commandComplete      = 'C'
	dataRow              = 'D'
	emptyQueryResponse   = 'I'
	parameterDescription = 't'
	readyForQuery        = 'Z'
	rowDescription       = 'T'
)

// The transaction statuses in ReadyForQuery.
const (
	Idle        = 'I'
	InBlock     = 'T'
	FailedBlock = 'E'
)

const (
	// lengthBytes is the size of a length field, which counts itself.
	lengthBytes = 4
	// HeaderBytes is the size of a message's type and length.
	HeaderBytes = 1 + lengthBytes

	// InitialBufferBytes is the size at which a connection's input buffer starts.
	InitialBufferBytes = 16 << 10
	// MaxIdleBufferBytes is the largest buffer that a connection keeps between messages.
	MaxIdleBufferBytes = 256 << 10
)

// EndsRound reports whether ReadyForQuery answers a request of this type.
func EndsRound(kind byte) bool { return kind == Query || kind == Sync || kind == FunctionCall }

// IsCopy reports whether a request of this type belongs to the data of a COPY FROM.
func IsCopy(kind byte) bool { return kind == CopyData || kind == CopyDone || kind == CopyFail }

// IsNoOpBetweenRounds reports whether a request of this type does nothing when no round is open.
func IsNoOpBetweenRounds(kind byte) bool { return kind == Flush || IsCopy(kind) }
