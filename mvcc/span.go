package mvcc

import (
	"bytes"
	"slices"
	"unsafe"
)

// Span is the keys in [Start, End), and a direction.
type Span struct {
	Start, End []byte
	Reverse    bool
}

func spanOf(start, end string, reverse bool) Span { return Span{[]byte(start), []byte(end), reverse} }

func (s Span) isEmpty() bool { return bytes.Compare(s.Start, s.End) >= 0 }

// Precedes reports whether a scan of the span meets a before b.
func (s Span) Precedes(a, b []byte) bool {
	if s.Reverse {
		a, b = b, a
	}
	return bytes.Compare(a, b) < 0
}

// Cut divides the span into the part that a scan reads up to and including last,
// and the rest.
func (s Span) Cut(last []byte) (read, rest Span) {
	if s.Reverse {
		return Span{Start: last, End: s.End, Reverse: true}, Span{Start: s.Start, End: last, Reverse: true}
	}
	next := append(slices.Clip(last), 0)
	return Span{Start: s.Start, End: next}, Span{Start: next, End: s.End}
}

// keyAfter returns the least key above key.
func keyAfter(key []byte) string { return string(key) + "\x00" }

// borrowString returns key as a string without copying it. The bytes must not change
// while the string is in use.
func borrowString(key []byte) string { return unsafe.String(unsafe.SliceData(key), len(key)) }
