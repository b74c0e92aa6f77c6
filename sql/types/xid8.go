package types

import (
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
)

// xid8Bias makes unsigned numbers sort as the signed ones that a Value holds.
const xid8Bias = 1 << 63

// NewXID8 returns a value of type xid8.
func NewXID8(id uint64) Value { return NewInt(int64(id ^ xid8Bias)) }

// XID8 returns the number in a value of type xid8.
func (v Value) XID8() uint64 { return uint64(v.n) ^ xid8Bias }

var xid8Codec = codec{parse: parseXID8, print: printXID8, receive: receiveXID8, send: sendXID8}

func printXID8(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return strconv.AppendUint(buf, v.XID8(), 10)
}

func receiveXID8(t *Type, s *Style, data []byte) (Value, error) {
	v, err := receiveInt(t, s, data)
	return NewXID8(uint64(v.n)), err
}

func sendXID8(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return binary.BigEndian.AppendUint64(buf, v.XID8())
}

// parseXID8 follows C's strtoull, as PostgreSQL does: a negative number wraps around.
func parseXID8(t *Type, _ *Style, text string) (Value, error) {
	digits, negative := strings.CutPrefix(strings.Trim(text, spaces), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	id, err := strconv.ParseUint(digits, 0, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax) || strings.Contains(digits, "_"):
		return Null, t.errSyntax(text)
	case err != nil:
		return Null, t.errRange(text)
	case negative:
		id = -id
	}
	return NewXID8(id), nil
}
