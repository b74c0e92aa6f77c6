package protocol

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/sql/executor"
)

type recordingSink struct {
	written []byte
	err     error
}

func (s *recordingSink) WriteMessages(messages []byte) error {
	s.written = append(s.written, messages...)
	return s.err
}

func TestEncodingMatchesPgproto3(t *testing.T) {
	var sink recordingSink
	w := NewWriter(&sink)
	w.Signal(BindComplete)
	w.CommandComplete(executor.Tag{Command: "UPDATE", HasRows: true, Rows: 12})
	w.EmptyQuery()
	w.ReadyForQuery(InBlock)
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}

	reference := NewWriter(nil)
	reference.Send(&pgproto3.BindComplete{})
	reference.Send(&pgproto3.CommandComplete{CommandTag: []byte("UPDATE 12")})
	reference.Send(&pgproto3.EmptyQueryResponse{})
	reference.Send(&pgproto3.ReadyForQuery{TxStatus: 'T'})
	if !bytes.Equal(sink.written, reference.Buffered()) {
		t.Errorf("got %q, want %q", sink.written, reference.Buffered())
	}
}

func TestNothingIsSentAfterAFailure(t *testing.T) {
	sink := recordingSink{err: io.ErrClosedPipe}
	w := NewWriter(&sink)
	for range 2 {
		w.Signal(NoData)
		if err := w.Flush(); !errors.Is(err, ErrClientLost) {
			t.Errorf("Flush gives %v", err)
		}
	}
	if len(sink.written) != HeaderBytes {
		t.Errorf("the sink got %q", sink.written)
	}
}
