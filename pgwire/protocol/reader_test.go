package protocol

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/txdb/txdb/sql/pgerr"
)

const emptyStatement = "Q\x00\x00\x00\x06;\x00"

// TLS 1.2 reads so when the close is in the same packet as a request.
func TestRequestThatComesWithTheEnd(t *testing.T) {
	r := NewReader(iotest.DataErrReader(strings.NewReader(emptyStatement)), 100)
	kind, body, err := r.Message()
	if kind != Query || string(body) != ";\x00" || err != nil {
		t.Fatalf("got %c %q, %v", kind, body, err)
	}
	if _, _, err := r.Message(); !errors.Is(err, io.EOF) {
		t.Errorf("then got %v", err)
	}
}

func TestReadThatTimesOutLosesNothing(t *testing.T) {
	r := NewReader(iotest.TimeoutReader(iotest.OneByteReader(strings.NewReader(emptyStatement))), 100)
	if _, _, err := r.Message(); !errors.Is(err, iotest.ErrTimeout) || r.IsEmpty() {
		t.Fatalf("the first read gives %v, and leaves %q", err, r.Buffered())
	}
	if _, body, err := r.Message(); string(body) != ";\x00" || err != nil || !r.IsEmpty() {
		t.Errorf("the second read gives %q, %v", body, err)
	}
}

func TestBadHeadersAreRefused(t *testing.T) {
	for name, input := range map[string]string{
		"unknown type":          "?\x00\x00\x00\x04",
		"length below its size": "Q\x00\x00\x00\x03",
		"negative length":       "Q\xff\xff\xff\xff",
		"past the limit":        "Q\x00\x00\x00\x65",
		"long Sync":             "S\x00\x01\x00\x00",
	} {
		if _, _, err := NewReader(strings.NewReader(input), 100).Message(); !pgerr.Is(err, pgerr.ProtocolViolation) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFieldsMustFillTheBody(t *testing.T) {
	for body, valid := range map[string]bool{
		"name\x00\x00\x07":     true,
		"name\x00\x00":         false,
		"name":                 false,
		"name\x00\x00\x07more": false,
	} {
		f := NewFields([]byte(body))
		name := f.CString()
		count := f.Uint16()
		if err := f.Finish(); (err == nil) != valid || valid && (string(name) != "name" || count != 7) {
			t.Errorf("%q gives %q, %d and %v", body, name, count, err)
		}
	}
}
