package pgwire

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// TLS 1.2 reads so when the close is in the same packet as a request.
func TestRequestThatComesWithTheEnd(t *testing.T) {
	in := input{source: iotest.DataErrReader(strings.NewReader("Q\x00\x00\x00\x06;\x00")), limit: maxSmallBytes}
	kind, body, err := in.message()
	if kind != 'Q' || string(body) != ";\x00" || err != nil {
		t.Fatalf("got %c %q, %v", kind, body, err)
	}
	if _, _, err := in.message(); !errors.Is(err, io.EOF) {
		t.Errorf("then got %v", err)
	}
}
