package types

import (
	"fmt"
	"strconv"
	"strings"
)

// NewLSN returns a value of type pg_lsn, which is held and sent as an xid8 is.
func NewLSN(lsn uint64) Value { return NewXID8(lsn) }

// LSN returns the number in a value of type pg_lsn.
func (v Value) LSN() uint64 { return v.XID8() }

var lsnCodec = codec{parse: parseLSN, print: printLSN, receive: receiveXID8, send: sendXID8}

// FormatLSN returns the text form of a pg_lsn.
func FormatLSN(lsn uint64) string { return fmt.Sprintf("%X/%X", lsn>>32, uint32(lsn)) }

// ParseLSN is the inverse of FormatLSN.
func ParseLSN(text string) (lsn uint64, ok bool) {
	const maxDigits = 8
	first, second, _ := strings.Cut(text, "/")
	high, highErr := strconv.ParseUint(first, 16, 32)
	low, lowErr := strconv.ParseUint(second, 16, 32)
	return high<<32 | low, highErr == nil && lowErr == nil && len(first) <= maxDigits && len(second) <= maxDigits
}

func printLSN(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return append(buf, FormatLSN(v.LSN())...)
}

func parseLSN(t *Type, _ *Style, text string) (Value, error) {
	lsn, ok := ParseLSN(text)
	if !ok {
		return Null, t.errSyntax(text)
	}
	return NewLSN(lsn), nil
}
