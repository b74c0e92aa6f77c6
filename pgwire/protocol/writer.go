package protocol

import (
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/pgerr"
)

// flushBytes is how much of a long result is buffered before it is sent.
const flushBytes = 32 << 10

// Sink takes a Writer's output towards the client.
type Sink interface {
	// WriteMessages sends whole messages. It must not keep the slice.
	WriteMessages(messages []byte) error
}

// Writer buffers messages for a client. After its first error it sends nothing more,
// so callers may ignore the error of one write and look at Err later.
type Writer struct {
	sink         Sink
	buf          []byte
	messageStart int // where in buf the message being encoded starts
	err          error

	memory    *quota.Account
	rowMemory quota.Scratch // the charge for a large row
}

// NewWriter returns a Writer with an empty buffer.
func NewWriter(sink Sink) *Writer { return &Writer{sink: sink} }

// ChargeTo sets the account that pays for the buffers of large rows.
func (w *Writer) ChargeTo(memory *quota.Account) { w.memory = memory }

// Err returns the error that stopped the Writer, or nil.
func (w *Writer) Err() error { return w.err }

// Fail stops the Writer, as when a write has failed.
func (w *Writer) Fail() { w.err = ErrClientLost }

// Buffered returns the output that has not been flushed. It is valid until the next write.
func (w *Writer) Buffered() []byte { return w.buf }

// Flush sends what is buffered, if anything, to the sink.
func (w *Writer) Flush() error {
	if len(w.buf) == 0 {
		return w.err
	}
	return w.FlushTo(w.sink.WriteMessages)
}

// FlushIfFull flushes once the buffer is large enough to be worth a write.
func (w *Writer) FlushIfFull() error {
	if len(w.buf) < flushBytes {
		return nil
	}
	return w.Flush()
}

// FlushTo hands the buffer, even an empty one, to send in place of the sink.
func (w *Writer) FlushTo(send func(messages []byte) error) error {
	if w.err == nil && send(w.buf) != nil {
		w.Fail()
	}
	w.buf = w.buf[:0]
	w.messageStart = 0
	if cap(w.buf) > MaxIdleBufferBytes {
		w.buf = nil
	}
	return w.err
}

// Forward flushes, and then sends messages that are already encoded without copying them.
func (w *Writer) Forward(messages []byte) error {
	if w.Flush() == nil && w.sink.WriteMessages(messages) != nil {
		w.Fail()
	}
	return w.err
}

// AppendRaw buffers bytes as they are.
func (w *Writer) AppendRaw(data ...byte) { w.buf = append(w.buf, data...) }

// Send buffers a message that pgproto3 encodes.
func (w *Writer) Send(message pgproto3.BackendMessage) {
	buf, err := message.Encode(w.buf)
	if err != nil {
		w.err = Fatal(pgerr.ProgramLimitExceeded, "%v", err)
		return
	}
	w.buf = buf
	w.messageStart = len(buf)
}

// Signal buffers a message that has no body.
func (w *Writer) Signal(kind byte) { w.buf = append(w.buf, kind, 0, 0, 0, lengthBytes) }

// beginMessage writes a header, whose length endMessage fills in.
func (w *Writer) beginMessage(kind byte) {
	w.messageStart = len(w.buf)
	w.Signal(kind)
}

func (w *Writer) endMessage() {
	lengthAt := w.messageStart + 1
	binary.BigEndian.PutUint32(w.buf[lengthAt:], uint32(len(w.buf)-lengthAt))
	w.messageStart = len(w.buf)
}

// abandonMessage removes the message that is being encoded.
func (w *Writer) abandonMessage() { w.buf = w.buf[:w.messageStart] }

func (w *Writer) appendUint16(n uint16) { w.buf = binary.BigEndian.AppendUint16(w.buf, n) }
func (w *Writer) appendUint32(n uint32) { w.buf = binary.BigEndian.AppendUint32(w.buf, n) }
