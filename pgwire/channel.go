package pgwire

import (
	"slices"
	"sync"

	"github.com/txdb/txdb/internal/cluster/link"
)

// pieceBytes bounds what one message of a link carries.
const pieceBytes = 768 << 10

// The last byte of a link's message.
const (
	lastPiece = iota
	morePieces
)

// channel carries messages of any size over a link. Any goroutine may send.
type channel struct {
	link    link.Link
	sending sync.Mutex
}

// send joins the parts into one message. If it fails, the message does not arrive.
func (ch *channel) send(parts ...[]byte) error {
	left := 0
	for _, part := range parts {
		left += len(part)
	}
	ch.sending.Lock()
	defer ch.sending.Unlock()
	piece := make([]byte, 0, min(left, pieceBytes)+1)
	for _, part := range parts {
		for len(piece)+len(part) > pieceBytes {
			room := pieceBytes - len(piece)
			if err := ch.link.Send(append(append(piece, part[:room]...), morePieces)); err != nil {
				return err
			}
			part, left = part[room:], left-pieceBytes
			piece = make([]byte, 0, min(left, pieceBytes)+1)
		}
		piece = append(piece, part...)
	}
	return ch.link.Send(append(piece, lastPiece))
}

// receive returns a message, which is never empty, or nil once the link has broken.
func (ch *channel) receive() []byte {
	var earlier [][]byte
	for {
		piece, err := ch.link.Recv()
		if err != nil || len(piece) < 2 {
			ch.link.Close()
			return nil
		}
		switch data := piece[:len(piece)-1]; {
		case piece[len(data)] == morePieces:
			earlier = append(earlier, data)
		case earlier == nil:
			return data
		default:
			return slices.Concat(append(earlier, data)...)
		}
	}
}
