package pgwire

import (
	"encoding/binary"
	"iter"
	"time"
)

const (
	// batchBytes is about the most that a gateway sends in one turn. A longer message goes in parts.
	batchBytes = keptBytes
	// gatherDelay is how long a gateway waits for more requests to send with those that expect no answer yet.
	gatherDelay = time.Millisecond
	headerBytes = 5
)

// batch is what a gateway sends in one turn: whole messages of one round, or a
// part of one long message. COPY's messages do not mix with others, since a
// round can end at any of them.
type batch struct {
	data []byte
	last byte // the kind of its last message
	// continues says that data is a later part of that message, and unread is how much of it the client has yet to send.
	continues bool
	unread    int
}

// gather reads the next batch. It fails only if it has nothing, and then it can be retried.
func (b *batch) gather(c *conn) error {
	b.data = b.data[:0]
	if cap(b.data) > inputBytes && b.unread == 0 && b.last != 'd' {
		b.data = nil
	}
	b.continues = b.unread > 0
	if b.continues {
		data, err := c.in.peek(min(b.unread, batchBytes))
		b.take(&c.in, data)
		b.unread -= len(data)
		return err
	}
	more, err := b.add(&c.in)
	for more {
		waits := !c.in.holdsMessage()
		if waits {
			_ = c.socket.SetReadDeadline(time.Now().Add(gatherDelay)) // a closed socket fails the read
		}
		more, _ = b.add(&c.in)
		if waits { // the next batch meets the same error
			c.rearm()
		}
	}
	return err
}

// add takes the next message if it belongs in the batch, and reports whether another may follow.
func (b *batch) add(in *input) (more bool, err error) {
	kind, limit, err := in.kind()
	if err != nil {
		return false, err
	}
	length, err := in.length(1, limit)
	size := 1 + length
	if err != nil || len(b.data) > 0 && (size > batchBytes || kind == 'X' || isCopy(kind) != isCopy(b.last)) {
		return false, err
	}
	data, err := in.peek(min(size, batchBytes))
	if err != nil {
		return false, err
	}
	b.take(in, data)
	b.last, b.unread = kind, size-len(data)
	expectsAnswer := endsRound(kind) || kind == 'H' || kind == 'c' || kind == 'f' || kind == 'X'
	return !expectsAnswer && len(b.data) < batchBytes, nil
}

func (b *batch) take(in *input, data []byte) {
	b.data = append(b.data, data...)
	in.start += len(data)
}

// holdsMessage reports whether the next message has arrived whole.
func (in *input) holdsMessage() bool {
	pending := in.buf[in.start:in.end]
	return len(pending) >= headerBytes && len(pending) > int(binary.BigEndian.Uint32(pending[1:]))
}

// messages yields the kind and the body of each message that starts in the batch. A long one's is cut short.
func (b *batch) messages() iter.Seq2[byte, fields] {
	return func(yield func(byte, fields) bool) {
		for rest := b.data; len(rest) > 0 && !b.continues; {
			size := min(len(rest), 1+int(binary.BigEndian.Uint32(rest[1:])))
			if !yield(rest[0], fields{rest: rest[headerBytes:size]}) {
				return
			}
			rest = rest[size:]
		}
	}
}

// isStray reports whether the batch does nothing between two rounds.
func (b *batch) isStray() bool { return isCopy(b.last) || b.last == 'H' && b.data[0] == 'H' }
