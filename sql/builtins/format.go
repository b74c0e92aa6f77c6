package builtins

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerFormat(r *function.Registry) {
	r.Declare("format(text) text stable nullable; format(text, any...) text stable nullable",
		function.Func{Eval: format, NullArrayIsEmpty: true})
}

// formatSpecifier matches %[position$][-][width]type, where the width may be * or *position$.
var formatSpecifier = regexp.MustCompile(`(?s)%(?:(\d+)\$)?(-*)(\d+|\*(?:(\d+)\$)?|)(.?)`)

// specifier holds the groups of a match of formatSpecifier. A part that was not written is empty.
type specifier struct{ position, flags, width, widthPosition, verb string }

func format(c *function.Call, args []value) (value, error) {
	if args[0].IsNull() {
		return null, nil
	}
	f := formatter{call: c, args: args}
	rest := args[0].Str()
	for m := formatSpecifier.FindStringSubmatch(rest); m != nil; m = formatSpecifier.FindStringSubmatch(rest) {
		before, after, _ := strings.Cut(rest, m[0])
		f.out.WriteString(before)
		rest = after
		if m[0] == "%%" {
			f.out.WriteByte('%')
			continue
		}
		if err := f.write(specifier{position: m[1], flags: m[2], width: m[3], widthPosition: m[4], verb: m[5]}); err != nil {
			return null, err
		}
	}
	return types.NewString(f.out.String() + rest), nil
}

// formatter is one call of format().
type formatter struct {
	call    *function.Call
	args    []value // the first is the format string
	lastArg int     // the index of the argument that was used last
	out     strings.Builder
}

// write appends the argument of a specifier, padded to its width.
func (f *formatter) write(spec specifier) error {
	width, err := f.width(spec)
	if err != nil {
		return err
	}
	alignLeft := spec.flags != "" || width < 0
	width = max(width, -width)
	if width > math.MaxInt32 {
		return errRange(types.Int4)
	}
	text, err := f.text(spec)
	if err != nil {
		return err
	}
	size := int64(f.out.Len()+len(text)) + width
	if err := cmp.Or(types.CheckSize(size), f.call.Reserve(quota.Copies*size)); err != nil {
		return err
	}
	padding := strings.Repeat(" ", int(max(width-charLength(text), 0)))
	if alignLeft {
		f.out.WriteString(text + padding)
	} else {
		f.out.WriteString(padding + text)
	}
	return nil
}

// width returns the width of a specifier. One that an argument gives may be negative.
func (f *formatter) width(spec specifier) (int64, error) {
	if !strings.HasPrefix(spec.width, "*") {
		width, err := strconv.ParseInt(cmp.Or(spec.width, "0"), 10, 32)
		if err != nil {
			return 0, errRange(types.Int4)
		}
		return width, nil
	}
	text, isNull, err := f.takeArg(spec.widthPosition)
	if err != nil || isNull {
		return 0, err
	}
	width, err := types.Int4.Parse(nil, text)
	return width.Int(), err
}

// text returns the argument of a specifier, quoted as its verb asks.
func (f *formatter) text(spec specifier) (string, error) {
	const hint = `For a single "%%" use "%%%%".`
	if spec.verb == "" {
		return "", errInvalidParameter("unterminated format() type specifier").WithHint(hint)
	}
	if !strings.Contains("sIL", spec.verb) {
		return "", errInvalidParameter(`unrecognized format() type specifier "%s"`, spec.verb).WithHint(hint)
	}
	text, isNull, err := f.takeArg(spec.position)
	switch {
	case err != nil:
		return "", err
	case spec.verb == "I" && isNull:
		return "", pgerr.New(pgerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case spec.verb == "I":
		return types.QuoteIdent(text), nil
	case spec.verb == "L" && isNull:
		return "NULL", nil
	case spec.verb == "L":
		return types.QuoteLiteral(text), nil
	}
	return text, nil
}

// takeArg prints the argument at a written position, or else the one after the last that was used.
func (f *formatter) takeArg(position string) (text string, isNull bool, err error) {
	n, err := strconv.ParseInt(cmp.Or(position, strconv.Itoa(f.lastArg+1)), 10, 32)
	switch {
	case err != nil:
		return "", false, errRange(types.Int4)
	case n == 0:
		return "", false, errInvalidParameter("format specifies argument 0, but arguments are numbered from 1")
	case int(n) >= len(f.args):
		return "", false, errInvalidParameter("too few arguments for format()")
	}
	f.lastArg = int(n)
	if f.args[n].IsNull() {
		return "", true, nil
	}
	return f.call.Text(f.lastArg, f.args[n]), false, nil
}
