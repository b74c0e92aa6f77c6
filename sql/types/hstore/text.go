package hstore

import (
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/pgerr"
)

const spaces = " \t\n\r\v\f"

// parser reads the text form, and raises its errors.
type parser struct{ text, rest string }

// Parse returns the stored form of text such as a=>1, "b c"=>NULL.
func Parse(text string) (_ string, err error) {
	defer pgerr.Catch(&err)
	p := &parser{text, text}
	var pairs []Pair
	for p.more() {
		if p.rest[0] == '=' {
			p.fail()
		}
		key, _ := p.word('=')
		p.more()
		p.expect("=")
		p.expect(">")
		if !p.more() {
			p.fail()
		}
		value, quoted := p.word(',')
		pairs = append(pairs, Pair{Key: key, Value: value, IsNull: !quoted && strings.EqualFold(value, "null")})
		pgerr.Check(CheckCount(len(pairs)))
		if p.more() {
			p.expect(",")
		}
	}
	return Encode(pairs), nil
}

// more skips spaces, and reports whether anything follows them.
func (p *parser) more() bool {
	p.rest = strings.TrimLeft(p.rest, spaces)
	return p.rest != ""
}

func (p *parser) expect(symbol string) {
	if !strings.HasPrefix(p.rest, symbol) {
		p.fail()
	}
	p.rest = p.rest[len(symbol):]
}

func (p *parser) fail() {
	if p.rest == "" {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "syntax error in hstore: unexpected end of string"))
	}
	r, _ := utf8.DecodeRuneInString(p.rest)
	pgerr.Raise(pgerr.New(pgerr.SyntaxError, `syntax error in hstore, near "%c" at position %d`, r, len(p.text)-len(p.rest)))
}

// word reads a key or a value. Without quotes it has at least one character, and ends at a space or the delimiter.
func (p *parser) word(delimiter byte) (_ string, quoted bool) {
	p.rest, quoted = strings.CutPrefix(p.rest, `"`)
	var word []byte
	for p.rest != "" {
		c := p.rest[0]
		if quoted && c == '"' || !quoted && len(word) > 0 && (c == delimiter || strings.IndexByte(spaces, c) >= 0) {
			break
		}
		if c == '\\' {
			p.rest = p.rest[1:]
		}
		if p.rest == "" {
			p.fail()
		}
		word = append(word, p.rest[0])
		p.rest = p.rest[1:]
	}
	if quoted {
		p.expect(`"`)
	}
	return string(word), quoted
}

// AppendText appends the text form.
func (m Map) AppendText(buf []byte) []byte {
	for i := range m.Len() {
		if i > 0 {
			buf = append(buf, ", "...)
		}
		p := m.At(i)
		buf = append(appendQuoted(buf, p.Key), "=>"...)
		if p.IsNull {
			buf = append(buf, "NULL"...)
		} else {
			buf = appendQuoted(buf, p.Value)
		}
	}
	return buf
}

var escaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

func appendQuoted(buf []byte, s string) []byte {
	return append(append(append(buf, '"'), escaper.Replace(s)...), '"')
}

// AppendJSON appends m as a JSON object. quote makes a JSON string, and convert the JSON of a value that is not NULL.
func (m Map) AppendJSON(buf []byte, quote, convert func(string) string) []byte {
	buf = append(buf, '{')
	for i := range m.Len() {
		if i > 0 {
			buf = append(buf, ", "...)
		}
		p := m.At(i)
		buf = append(append(buf, quote(p.Key)...), ": "...)
		if p.IsNull {
			buf = append(buf, "null"...)
		} else {
			buf = append(buf, convert(p.Value)...)
		}
	}
	return append(buf, '}')
}
