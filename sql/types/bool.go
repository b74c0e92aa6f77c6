package types

import "strings"

// ParseBool reads any spelling of a boolean that PostgreSQL accepts. ok is false for any other text.
func ParseBool(text string) (value, ok bool) {
	s := strings.ToLower(strings.Trim(text, spaces))
	switch {
	case s == "":
		return false, false
	case strings.HasPrefix("true", s) || strings.HasPrefix("yes", s) || s == "on" || s == "1":
		return true, true
	}
	return false, strings.HasPrefix("false", s) || strings.HasPrefix("no", s) || s == "off" || s == "of" || s == "0"
}

var boolCodec = codec{parse: parseBool, print: printBool, receive: receiveBool, send: sendInt}

func parseBool(t *Type, _ *Style, text string) (Value, error) {
	b, ok := ParseBool(text)
	if !ok {
		return Null, t.errSyntax(text)
	}
	return NewBool(b), nil
}

func printBool(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return append(buf, "ft"[v.n])
}

func receiveBool(t *Type, s *Style, data []byte) (Value, error) {
	v, err := receiveInt(t, s, data)
	return NewBool(v.Bool()), err
}
