package types

import (
	"encoding/hex"
	"strings"

	"github.com/google/uuid"
)

var uuidCodec = codec{parse: parseUUID, print: printUUID, receive: receiveUUID, send: printString}

func printUUID(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return append(buf, uuid.UUID([]byte(v.Str())).String()...)
}

func receiveUUID(t *Type, _ *Style, data []byte) (Value, error) {
	return NewString(string(data)), checkBinarySize(t, data)
}

// parseUUID takes braces, and a hyphen after any group of four digits.
func parseUUID(t *Type, _ *Style, text string) (Value, error) {
	s := text
	if len(s) > 2 && s[0] == '{' && s[len(s)-1] == '}' {
		s = s[1 : len(s)-1]
	}
	id := make([]byte, 0, 16)
	for len(s) >= 4 && len(id) < 16 {
		var err error
		id, err = hex.AppendDecode(id, []byte(s[:4]))
		if err != nil {
			break
		}
		s = s[4:]
		if len(id) < 16 {
			s = strings.TrimPrefix(s, "-")
		}
	}
	if len(id) != 16 || s != "" {
		return Null, t.errSyntax(text)
	}
	return NewString(unsafeString(id)), nil
}
