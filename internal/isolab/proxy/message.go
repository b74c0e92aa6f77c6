package proxy

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"
)

// message is one message of the protocol as it is on the wire, so that passing it on changes nothing.
type message []byte

// headerLength is that of a message's type and length.
const headerLength = 5

// The types of the clients' messages that the proxy tells apart.
const (
	bindType         = 'B'
	closeType        = 'C'
	copyDataType     = 'd'
	copyDoneType     = 'c'
	copyFailType     = 'f'
	describeType     = 'D'
	executeType      = 'E'
	flushType        = 'H'
	functionCallType = 'F'
	parseType        = 'P'
	queryType        = 'Q'
	syncType         = 'S'
	terminateType    = 'X'
)

// The types of the server's.
const (
	bindCompleteType    = '2'
	closeCompleteType   = '3'
	commandCompleteType = 'C'
	copyInType          = 'G'
	dataRowType         = 'D'
	emptyQueryType      = 'I'
	errorType           = 'E'
	noDataType          = 'n'
	noticeType          = 'N'
	notificationType    = 'A'
	parameterStatusType = 'S'
	parameterTypesType  = 't'
	parseCompleteType   = '1'
	readyType           = 'Z'
	rowDescriptionType  = 'T'
	suspendedType       = 's'
)

func (m message) kind() byte { return m[0] }

// decode returns a message's fields. Those of a malformed one are left empty: it is passed on, and its receiver refuses it.
func decode[T any, P interface {
	*T
	pgproto3.Message
}](m message) (fields T) {
	if P(&fields).Decode(m[headerLength:]) != nil {
		return *new(T)
	}
	return fields
}

func encode(fields pgproto3.Message) message {
	m, _ := fields.Encode(nil) // it fails only past a size that no message which was read has
	return m
}

// readMessages sends what a connection receives to a channel, and closes that at the end.
func readMessages(ctx context.Context, conn io.Reader, messages chan<- message) {
	defer close(messages)
	in := bufio.NewReader(conn)
	for {
		header, err := in.Peek(headerLength)
		if err != nil {
			return
		}
		length := 1 + int64(binary.BigEndian.Uint32(header[1:]))
		var m bytes.Buffer // it grows as data comes, whatever length is claimed
		if _, err := io.CopyN(&m, in, length); err != nil || length < headerLength {
			return
		}
		select {
		case messages <- m.Bytes():
		case <-ctx.Done():
			return
		}
	}
}
