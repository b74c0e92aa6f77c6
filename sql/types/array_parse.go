package types

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// arrayParser reads an array literal. dims holds the declared bounds, or grows
// as the braces reveal them, with -1 for a length not yet known.
type arrayParser struct {
	elem       *Type
	style      *Style
	text, rest string
	delimiter  string
	dims       []Dim
	declared   bool // the literal starts with its bounds
	depthKnown bool // the bounds or an element have fixed the number of dimensions
	elems      []Value
}

func (p *arrayParser) malformed(detail string) error {
	return pgerr.New(pgerr.InvalidTextRepresentation, `malformed array literal: "%s"`, p.text).WithDetail("%s", detail)
}

func (p *arrayParser) mismatch() error {
	if p.declared {
		return p.malformed("Specified array dimensions do not match array contents.")
	}
	return p.malformed("Multidimensional arrays must have sub-arrays with matching dimensions.")
}

func (p *arrayParser) unexpected() error {
	if p.rest == "" {
		return p.malformed("Unexpected end of input.")
	}
	if strings.IndexByte("{}"+p.delimiter, p.rest[0]) < 0 {
		return p.malformed("Unexpected array element.")
	}
	return p.malformed(fmt.Sprintf(`Unexpected "%c" character.`, p.rest[0]))
}

// take skips spaces, and then c if it comes next.
func (p *arrayParser) take(c string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, spaces), c)
	return found
}

func errTooManyDims() error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)", MaxDims)
}

func parseArray(t *Type, s *Style, text string) (Value, error) {
	p := &arrayParser{elem: t.Elem, style: s, text: text, rest: text, delimiter: t.Delimiter()}
	for p.take("[") {
		if err := p.bounds(); err != nil {
			return Null, err
		}
	}
	switch {
	case p.declared && !p.take("="):
		return Null, p.malformed(`Missing "=" after array dimensions.`)
	case p.take("{"):
	case p.declared:
		return Null, p.malformed(`Array contents must start with "{".`)
	default:
		return Null, p.malformed(`Array value must start with "{" or dimension information.`)
	}
	if err := p.list(0); err != nil {
		return Null, err
	}
	if strings.TrimLeft(p.rest, spaces) != "" {
		return Null, p.malformed("Junk after closing right brace.")
	}
	return Shaped(p.elems, p.dims...), nil
}

// bound reads one integer bound. missing is the error's detail if there is none.
func (p *arrayParser) bound(missing string) (int64, error) {
	end := len(p.rest) - len(strings.TrimLeft(p.rest, "+-0123456789"))
	n, err := strconv.ParseInt(p.rest[:end], 10, 32)
	if err != nil && n == 0 {
		return 0, p.malformed(missing)
	}
	if err != nil {
		return 0, pgerr.New(pgerr.ProgramLimitExceeded, "array bound is out of integer range")
	}
	p.rest = p.rest[end:]
	return n, nil
}

// bounds reads the rest of [high] or [low:high].
func (p *arrayParser) bounds() error {
	if len(p.dims) == MaxDims {
		return errTooManyDims()
	}
	low := int64(1)
	high, err := p.bound(`"[" must introduce explicitly-specified array dimensions.`)
	if err == nil && p.take(":") {
		low = high
		high, err = p.bound("Missing array dimension value.")
	}
	switch {
	case err != nil:
		return err
	case !p.take("]"):
		return p.malformed(`Missing "]" after array dimensions.`)
	case high < low:
		return errSubscript("upper bound cannot be less than lower bound")
	case high == math.MaxInt32:
		return pgerr.New(pgerr.ProgramLimitExceeded, "array upper bound is too large: %d", high)
	case high-low >= math.MaxInt32:
		return ErrArraySize()
	}
	p.dims = append(p.dims, dimBetween(low, high))
	p.declared = true
	p.depthKnown = true
	return nil
}

// list reads up to the brace that closes the given dimension.
func (p *arrayParser) list(dim int) error {
	if dim == MaxDims {
		return errTooManyDims()
	}
	if dim == len(p.dims) {
		if p.depthKnown {
			return p.mismatch()
		}
		p.dims = append(p.dims, Dim{Len: -1, Lower: 1})
	}
	var count int32
	for ; !p.take("}"); count++ {
		if count > 0 && !p.take(p.delimiter) {
			return p.unexpected()
		}
		if err := p.item(dim); err != nil {
			return err
		}
	}
	if known := p.dims[dim].Len; known >= 0 && known != count {
		return p.mismatch()
	}
	p.dims[dim].Len = count
	return nil
}

func (p *arrayParser) element() error {
	if p.rest == "" || p.rest[0] == p.delimiter[0] || p.rest[0] == '}' {
		return p.unexpected()
	}
	if len(p.elems) == MaxElems {
		return ErrArraySize()
	}
	text, literal, err := p.elementText()
	if err != nil {
		return err
	}
	v := Null
	if literal || !strings.EqualFold(text, "null") {
		v, err = p.elem.Parse(p.style, text)
	} else {
		err = p.elem.Check(p.style, Null)
	}
	p.elems = append(p.elems, v)
	p.depthKnown = true
	return err
}

// item reads a sub-array or an element of the given dimension. Only the last dimension has elements.
func (p *arrayParser) item(dim int) error {
	if p.take("{") {
		return p.list(dim + 1)
	}
	if err := p.element(); err != nil {
		return err
	}
	if dim != len(p.dims)-1 {
		return p.mismatch()
	}
	return nil
}

// elementText reads the text of an element. literal says that it had quotes or escapes, and so cannot mean NULL.
func (p *arrayParser) elementText() (text string, literal bool, err error) {
	const badQuoting = "Incorrectly quoted array element."
	quoted := p.take(`"`)
	var out []byte
	significant := 0
	for ; p.rest != ""; p.rest = p.rest[1:] {
		switch c := p.rest[0]; {
		case c == '\\' && len(p.rest) > 1:
			p.rest = p.rest[1:]
			literal = true
			out = append(out, p.rest[0])
			significant = len(out)
		case c == '"' && quoted:
			p.rest = strings.TrimLeft(p.rest[1:], spaces)
			if p.rest != "" && strings.IndexByte("{}"+p.delimiter, p.rest[0]) < 0 {
				return "", false, p.malformed(badQuoting)
			}
			return unsafeString(out), true, nil
		case c == '"':
			return "", false, p.malformed(badQuoting)
		case c == '{' && !quoted:
			return "", false, p.unexpected()
		case (c == p.delimiter[0] || c == '}') && !quoted:
			return unsafeString(out[:significant]), literal, nil
		default:
			out = append(out, c)
			if !isSpace(c) {
				significant = len(out)
			}
		}
	}
	return "", false, p.unexpected()
}
