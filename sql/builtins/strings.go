package builtins

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func errParameter(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidParameterValue, format, args...)
}

func length(s string) int64 { return int64(utf8.RuneCountInString(s)) }

// cut splits s after n characters, or n bytes of a bytea.
func cut(t *types.Type, s string, n int64) (head, tail string) {
	end := int(min(max(n, 0), int64(len(s))))
	if t != types.Bytea {
		for end = 0; n > 0 && end < len(s); n-- {
			_, size := utf8.DecodeRuneInString(s[end:])
			end += size
		}
	}
	return s[:end], s[end:]
}

// lower is for keywords and identifiers, in which only ASCII letters have case.
func lower(s string) string { return locale.C.Lower(s) }

// changingCase adapts a method of Locale. Its result can be half as long again as its argument.
func changingCase(change func(locale.Locale, string) string) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		changed := change(c.Locale, args[0].Str())
		return types.NewString(changed), types.CheckSize(int64(len(changed)))
	}
}

func concat(a, b string) (string, error) {
	if err := types.CheckSize(int64(len(a) + len(b))); err != nil {
		return "", err
	}
	return a + b, nil
}

// joinText prints and joins values, skipping NULLs unless they have a spelling.
func joinText(values []value, separator string, nullText value, text func(int, value) string) (value, error) {
	parts, size := make([]string, 0, len(values)), 0
	for i, v := range values {
		if !v.IsNull() {
			parts = append(parts, text(i, v))
		} else if !nullText.IsNull() {
			parts = append(parts, nullText.Str())
		} else {
			continue
		}
		size += len(parts[len(parts)-1]) + len(separator)
		if err := types.CheckSize(int64(size)); err != nil {
			return null, err
		}
	}
	return types.NewString(strings.Join(parts, separator)), nil
}

func substring(t *types.Type, s string, start, count int64) (string, error) {
	if count < 0 {
		return "", pgerr.New(pgerr.SubstringError, "negative substring length not allowed")
	}
	s, _ = cut(t, s, start+count-1)
	_, s = cut(t, s, start-1)
	return s, nil
}

func overlay(c *function.Call, args []value) (value, error) {
	s := args[0].Str()
	insert := args[1].Str()
	start := args[2].Int()
	count := length(insert)
	if len(args) > 3 {
		count = args[3].Int()
	} else if c.Result == types.Bytea {
		count = int64(len(insert))
	}
	head, err := substring(c.Result, s, 1, start-1)
	_, tail := cut(c.Result, s, start+count-1)
	if err == nil {
		s, err = concat(head, insert+tail)
	}
	return types.NewString(s), err
}

func repeat(s string, n int64) (string, error) {
	if err := types.CheckSize(int64(len(s)) * n); err != nil || n < 0 {
		return "", err
	}
	return strings.Repeat(s, int(n)), nil
}

func pad(left bool) evalFunc {
	return try3(func(s string, width int64, fill string) (string, error) {
		s, _ = cut(types.Text, s, width)
		missing := width - length(s)
		padding, err := repeat(fill, missing/max(length(fill), 1)+1)
		padding, _ = cut(types.Text, padding, missing)
		if left {
			return padding + s, err
		}
		return s + padding, err
	})
}

func splitPart(s, separator string, n int64) (string, error) {
	if n == 0 {
		return "", errParameter("field position must not be zero")
	}
	if separator == "" {
		separator = "\x00"
	}
	if n < 0 {
		n += int64(strings.Count(s, separator)) + 2
	}
	for part := range strings.SplitSeq(s, separator) {
		n--
		if n == 0 {
			return part, nil
		}
	}
	return "", nil
}

func chr(n int64) (string, error) {
	switch {
	case n < 0:
		return "", errParameter("character number must be positive")
	case n == 0:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "null character not permitted")
	case n > unicode.MaxRune:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "requested character too large for encoding: %d", n)
	case !utf8.ValidRune(rune(n)):
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", n)
	}
	return string(rune(n)), nil
}

func registerStrings(r *function.Registry) {
	both := []string{"text", "bytea"}
	r.Scalar(each("||($, $) $", both...)+"; textcat(text, text) text", try2(concat))
	r.Scalar("||(text, anynonarray) text prints; ||(anynonarray, text) text prints", func(c *function.Call, args []value) (value, error) {
		return joinText(args, "", null, func(i int, v value) string {
			if c.ArgTypes[i] == types.Bool {
				return [...]string{"false", "true"}[v.Int()]
			}
			return c.Text(i, v)
		})
	})
	r.Scalar("concat(any...) text stable nullable", func(c *function.Call, args []value) (value, error) {
		return joinText(args, "", null, c.Text)
	})
	r.Scalar("concat_ws(text, any...) text stable nullable", func(c *function.Call, args []value) (value, error) {
		if args[0].IsNull() {
			return null, nil
		}
		return joinText(args[1:], args[0].Str(), null, func(i int, v value) string { return c.Text(i+1, v) })
	})
	r.Scalar("length|char_length|character_length|textlen(text) int4", pure1(length))
	r.Scalar("length|char_length|character_length(bpchar) int4", pure1(func(s string) int64 { return length(trimPadding(s)) }))
	r.Scalar("length(bytea) int4;"+each("octet_length($) int4", "text", "bpchar", "bytea"), pure1(func(s string) int64 {
		return int64(len(s))
	}))
	r.Scalar(each("bit_length($) int4", both...), with1(func(c *function.Call, s string) (value, error) {
		return fitInt(c.Result, 8*int64(len(s)))
	}))
	r.Scalar("lower(text) text localized", changingCase(locale.Locale.Lower))
	r.Scalar("upper(text) text localized", changingCase(locale.Locale.Upper))
	r.Scalar("casefold(text) text localized", changingCase(locale.Locale.Fold))
	r.Scalar("initcap(text) text localized", changingCase(locale.Locale.Initcap))
	r.Scalar(each("substr|substring($, int4) $; substr|substring($, int4, int4) $",
		both...), func(c *function.Call, args []value) (value, error) {
		count := int64(math.MaxInt64 / 2)
		if len(args) > 2 {
			count = args[2].Int()
		}
		s, err := substring(c.Result, args[0].Str(), args[1].Int(), count)
		return types.NewString(s), err
	})
	r.Scalar(each("overlay($, $, int4) $; overlay($, $, int4, int4) $", both...), overlay)
	r.Scalar("strpos|position(text, text) int4", pure2(func(s, part string) int64 {
		if i := strings.Index(s, part); i >= 0 {
			return length(s[:i]) + 1
		}
		return 0
	}))
	r.Scalar("position(bytea, bytea) int4", pure2(func(s, part string) int64 { return int64(strings.Index(s, part) + 1) }))
	r.Scalar("left(text, int4) text", pure2(func(s string, n int64) string {
		if n < 0 {
			n += length(s)
		}
		s, _ = cut(types.Text, s, n)
		return s
	}))
	r.Scalar("right(text, int4) text", pure2(func(s string, n int64) string {
		if n >= 0 {
			n -= length(s)
		}
		_, s = cut(types.Text, s, -n)
		return s
	}))
	r.Scalar("btrim(s text, set text=' ') text", pure2(strings.Trim))
	r.Scalar("ltrim(s text, set text=' ') text", pure2(strings.TrimLeft))
	r.Scalar("rtrim(s text, set text=' ') text", pure2(strings.TrimRight))
	r.Scalar("lpad(s text, width int4, fill text=' ') text", pad(true))
	r.Scalar("rpad(s text, width int4, fill text=' ') text", pad(false))
	r.Scalar("repeat(text, int4) text", try2(repeat))
	r.Scalar("replace(text, text, text) text", try3(func(s, from, to string) (string, error) {
		if err := types.CheckSize(int64(len(s) + strings.Count(s, from)*(len(to)-len(from)))); err != nil || from == "" {
			return s, err
		}
		return strings.ReplaceAll(s, from, to), nil
	}))
	r.Scalar("translate(text, text, text) text", try3(func(s, from, to string) (string, error) {
		sources, targets := []rune(from), []rune(to)
		return strings.Map(func(r rune) rune {
			if i := slices.Index(sources, r); i >= len(targets) {
				return -1
			} else if i >= 0 {
				return targets[i]
			}
			return r
		}, s), nil
	}))
	r.Scalar("reverse(text) text", pure1(func(s string) string {
		runes := []rune(s)
		slices.Reverse(runes)
		return string(runes)
	}))
	r.Scalar("split_part(text, text, int4) text", try3(splitPart))
	r.Scalar("starts_with(text, text) bool; ^@(text, text) bool", pure2(strings.HasPrefix))
	r.Scalar("chr(int4) text", try1(chr))
	r.Scalar("ascii(text) int4", pure1(func(s string) int64 {
		r, size := utf8.DecodeRuneInString(s)
		return int64(r) * int64(min(size, 1))
	}))
	r.Scalar("quote_ident(text) text", pure1(types.QuoteIdent))
	r.Scalar(`quote_literal(text) text; quote_literal(anyelement) text prints;
		quote_nullable(text) text nullable; quote_nullable(anyelement) text prints nullable`, quoteNullable)
}

func quoteNullable(c *function.Call, args []value) (value, error) {
	if args[0].IsNull() {
		return types.NewString("NULL"), nil
	}
	return types.NewString(types.QuoteLiteral(c.Text(0, args[0]))), nil
}
