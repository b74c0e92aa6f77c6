package types

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/ltree"
)

// NewLtree returns an ltree.
func NewLtree(p ltree.Path) Value { return NewString(string(p)) }

// Ltree returns the path that v holds.
func (v Value) Ltree() ltree.Path { return ltree.Path(v.Str()) }

var (
	ltreeCodec     = ltreeFamilyCodec(parseLtree, printLtree)
	lqueryCodec    = ltreeFamilyCodec(patternParser(ltree.ParseQuery), printString)
	ltxtqueryCodec = ltreeFamilyCodec(patternParser(ltree.ParseTextQuery), printString)
)

func parseLtree(_ *Type, _ *Style, text string) (Value, error) {
	p, err := ltree.ParsePath(text)
	return NewLtree(p), err
}

func printLtree(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return append(buf, v.Ltree().String()...)
}

func patternParser(parse func(string) (ltree.Pattern, error)) func(*Type, *Style, string) (Value, error) {
	return func(_ *Type, _ *Style, text string) (Value, error) {
		pattern, err := parse(text)
		if err != nil {
			return Null, err
		}
		return NewString(pattern.String()), nil
	}
}

// ltreeFamilyCodec returns the codec of a type whose binary form is the byte 1 and then its text.
func ltreeFamilyCodec(parse func(*Type, *Style, string) (Value, error), appendText func(*Type, *Style, []byte, Value) []byte) codec {
	c := textOnlyCodec(parse, appendText)
	receiveText := c.receive
	c.receive = func(t *Type, s *Style, data []byte) (Value, error) {
		if len(data) == 0 {
			return Null, errShortBinary()
		}
		if data[0] != 1 {
			return Null, pgerr.New(pgerr.InvalidBinaryRepresentation, "unsupported %s version number %d", t, data[0])
		}
		return receiveText(t, s, data[1:])
	}
	c.send = func(t *Type, s *Style, buf []byte, v Value) []byte { return appendText(t, s, append(buf, 1), v) }
	return c
}
