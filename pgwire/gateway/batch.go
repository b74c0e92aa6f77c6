package gateway

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/txdb/txdb/pgwire"
	"github.com/txdb/txdb/pgwire/protocol"
)

const (
	// batchBytes is about the most that a gateway sends in one turn. A longer message goes in parts.
	batchBytes = protocol.MaxIdleBufferBytes
	// gatherDelay is how long a gateway waits for more requests to send with those that expect no answer yet.
	gatherDelay = time.Millisecond
)

// batch is what a gateway sends in one turn: whole messages of one round, or a part of
// one long message. COPY's messages never share a batch with others, because a round
// can end at any of them.
type batch struct {
	data     []byte
	lastKind byte // the type of its last message
	// isContinuation says that data is a later part of that message.
	isContinuation bool
	// unread is how much of that message the client has yet to send.
	unread int
}

// read replaces the batch by the client's next. It fails only if it has read nothing,
// and then it can be retried.
func (b *batch) read(client *pgwire.Conn) error {
	b.data = b.data[:0]
	moreDataFollows := b.unread > 0 || b.lastKind == protocol.CopyData
	if cap(b.data) > protocol.InitialBufferBytes && !moreDataFollows {
		b.data = nil
	}
	b.isContinuation = b.unread > 0
	if b.isContinuation {
		n, err := b.appendInput(client.In, b.unread)
		b.unread -= n
		return err
	}

	more, err := b.appendMessage(client.In)
	for more {
		mayBlock := !client.In.HasMessage()
		if mayBlock {
			client.SetReadTimeout(gatherDelay)
		}
		more, _ = b.appendMessage(client.In) // the next batch meets any lasting error again
		if mayBlock {
			client.ResumeReading()
		}
	}
	return err
}

// appendMessage takes the next message if it belongs in the batch, and reports whether another may follow.
func (b *batch) appendMessage(in *protocol.Reader) (more bool, err error) {
	kind, size, err := in.PeekHeader()
	if err != nil {
		return false, err
	}
	needsOwnBatch := size > batchBytes || kind == protocol.Terminate || protocol.IsCopy(kind) != protocol.IsCopy(b.lastKind)
	if needsOwnBatch && len(b.data) > 0 {
		return false, nil
	}
	n, err := b.appendInput(in, size)
	if err != nil {
		return false, err
	}
	b.lastKind = kind
	b.unread = size - n
	return !endsBatch(kind) && len(b.data) < batchBytes, nil
}

// endsBatch reports whether the client may be waiting for what a request of this type causes.
func endsBatch(kind byte) bool {
	switch kind {
	case protocol.Flush, protocol.CopyDone, protocol.CopyFail, protocol.Terminate:
		return true
	}
	return protocol.EndsRound(kind)
}

// appendInput moves the wanted number of bytes to the batch, but at most batchBytes. It returns how many.
func (b *batch) appendInput(in *protocol.Reader, wanted int) (int, error) {
	data, err := in.Peek(min(wanted, batchBytes))
	b.data = append(b.data, data...)
	in.Discard(len(data))
	return len(data), err
}

// messages yields the type and the body of each message that starts in the batch. A long body is cut short.
func (b *batch) messages() iter.Seq2[byte, protocol.Fields] {
	return func(yield func(byte, protocol.Fields) bool) {
		if b.isContinuation {
			return
		}
		for rest := b.data; len(rest) > 0; {
			size := min(len(rest), 1+int(binary.BigEndian.Uint32(rest[1:])))
			if !yield(rest[0], protocol.NewFields(rest[protocol.HeaderBytes:size])) {
				return
			}
			rest = rest[size:]
		}
	}
}

func (b *batch) startsWith(kind byte) bool { return b.data[0] == kind }

// isNoOpBetweenRounds reports whether the batch is only a Flush, or the rest of a COPY that has ended.
func (b *batch) isNoOpBetweenRounds() bool {
	return protocol.IsCopy(b.lastKind) || b.lastKind == protocol.Flush && b.startsWith(protocol.Flush)
}
