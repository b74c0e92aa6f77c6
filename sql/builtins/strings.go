package builtins

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerStrings(r *function.Registry) {
	stringTypes := []string{"text", "bytea"}
	r.Scalar(each("||($, $) $", stringTypes...)+"; textcat(text, text) text", try2(concat))
	r.Scalar("||(text, anynonarray) text prints; ||(anynonarray, text) text prints", concatWithAny)
	r.Scalar("concat(any...) text stable nullable", concatAll)
	r.Scalar("concat_ws(text, any...) text stable nullable", concatWithSeparator)
	r.Scalar("length|char_length|character_length|textlen(text) int4", pure1(charLength))
	r.Scalar("length|char_length|character_length(bpchar) int4", pure1(func(s string) int64 { return charLength(trimPadding(s)) }))
	r.Scalar("length(bytea) int4;"+each("octet_length($) int4", "text", "bpchar", "bytea"), pure1(byteLength))
	r.Scalar(each("bit_length($) int4", stringTypes...), with1(bitLength))
	r.Scalar("lower(text) text localized", caseMapping(locale.Casing.Lower))
	r.Scalar("upper(text) text localized", caseMapping(locale.Casing.Upper))
	r.Scalar("casefold(text) text localized", caseMapping(locale.Casing.Fold))
	r.Scalar("initcap(text) text localized", caseMapping(locale.Casing.Initcap))
	r.Scalar(each("substr|substring($, int4) $; substr|substring($, int4, int4) $", stringTypes...), substr)
	r.Scalar(each("overlay($, $, int4) $; overlay($, $, int4, int4) $", stringTypes...), overlay)
	r.Scalar("strpos|position(text, text) int4 equates", orCollated(pure2(strpos), with2(collatedPosition)))
	r.Scalar("position(bytea, bytea) int4", pure2(func(s, part string) int64 { return int64(strings.Index(s, part) + 1) }))
	r.Scalar("left(text, int4) text", pure2(leftChars))
	r.Scalar("right(text, int4) text", pure2(rightChars))
	r.Scalar("btrim(s text, set text=' ') text", pure2(strings.Trim))
	r.Scalar("ltrim(s text, set text=' ') text", pure2(strings.TrimLeft))
	r.Scalar("rtrim(s text, set text=' ') text", pure2(strings.TrimRight))
	r.Scalar("lpad(s text, width int4, fill text=' ') text", pad(leftSide))
	r.Scalar("rpad(s text, width int4, fill text=' ') text", pad(rightSide))
	r.Scalar("repeat(text, int4) text", try2(repeat))
	r.Scalar("replace(text, text, text) text equates", orCollated(try3(replaceAll), collatedReplace))
	r.Scalar("translate(text, text, text) text", try3(translate))
	r.Scalar("reverse(text) text", pure1(reverseChars))
	r.Scalar("split_part(text, text, int4) text equates", orCollated(try3(splitPart), collatedSplitPart))
	r.Scalar("starts_with(text, text) bool equates; ^@(text, text) bool equates",
		orCollated(pure2(strings.HasPrefix), refuseCollatedSearch))
	r.Scalar("chr(int4) text", try1(chr))
	r.Scalar("ascii(text) int4", pure1(firstCodePoint))
	r.Scalar("quote_ident(text) text", pure1(types.QuoteIdent))
	r.Scalar("quote_literal(text) text; quote_literal(anyelement) text prints", quoteNullable)
	r.Scalar("quote_nullable(text) text nullable; quote_nullable(anyelement) text prints nullable", quoteNullable)
}

func concat(a, b string) (string, error) {
	if err := types.CheckSize(int64(len(a) + len(b))); err != nil {
		return "", err
	}
	return a + b, nil
}

// concatWithAny is || where one side is not text. That side is converted as a cast to text would convert it.
func concatWithAny(c *function.Call, args []value) (value, error) {
	return joinText(args, "", null, func(i int, v value) string {
		if c.ArgTypes[i] == types.Bool {
			return strconv.FormatBool(v.Bool())
		}
		return c.Text(i, v)
	})
}

// joinText prints values with text and joins them. A NULL is printed as nullText, or skipped if that is NULL too.
func joinText(values []value, separator string, nullText value, text func(int, value) string) (value, error) {
	parts := make([]string, 0, len(values))
	size := 0
	for i, v := range values {
		switch {
		case !v.IsNull():
			parts = append(parts, text(i, v))
		case !nullText.IsNull():
			parts = append(parts, nullText.Str())
		default:
			continue
		}
		size += len(parts[len(parts)-1]) + len(separator)
		if err := types.CheckSize(int64(size)); err != nil {
			return null, err
		}
	}
	return types.NewString(strings.Join(parts, separator)), nil
}

func concatAll(c *function.Call, args []value) (value, error) {
	return joinText(args, "", null, c.Text)
}

func concatWithSeparator(c *function.Call, args []value) (value, error) {
	if args[0].IsNull() {
		return null, nil
	}
	return joinText(args[1:], args[0].Str(), null, func(i int, v value) string { return c.Text(i+1, v) })
}

func charLength(s string) int64 { return int64(utf8.RuneCountInString(s)) }

func byteLength(s string) int64 {
	return int64(len(s))
}

func bitLength(c *function.Call, s string) (value, error) {
	return fitInt(c.Result, 8*int64(len(s)))
}

// caseMapping adapts a method of Casing. The size is checked, since a change of case can make a string longer.
func caseMapping(change func(locale.Casing, string) string) evalFunc {
	return func(c *function.Call, args []value) (value, error) {
		changed := change(c.Casing(), args[0].Str())
		return types.NewString(changed), types.CheckSize(int64(len(changed)))
	}
}

func substr(c *function.Call, args []value) (value, error) {
	count := int64(math.MaxInt64 / 2) // the rest of the string, with room to add start
	if len(args) > 2 {
		count = args[2].Int()
	}
	s, err := substring(c.Result, args[0].Str(), args[1].Int(), count)
	return types.NewString(s), err
}

// substring returns count characters from start. Positions count from 1, and those outside the string select nothing.
func substring(t *types.Type, s string, start, count int64) (string, error) {
	if count < 0 {
		return "", pgerr.New(pgerr.SubstringError, "negative substring length not allowed")
	}
	s, _ = splitAt(t, s, start+count-1)
	_, s = splitAt(t, s, start-1)
	return s, nil
}

// splitAt splits s after n characters, or after n bytes if t is bytea.
func splitAt(t *types.Type, s string, n int64) (head, tail string) {
	end := int(min(max(n, 0), int64(len(s))))
	if t != types.Bytea {
		for end = 0; n > 0 && end < len(s); n-- {
			_, size := utf8.DecodeRuneInString(s[end:])
			end += size
		}
	}
	return s[:end], s[end:]
}

func overlay(c *function.Call, args []value) (value, error) {
	s := args[0].Str()
	insert := args[1].Str()
	start := args[2].Int()
	count := charLength(insert)
	if len(args) > 3 {
		count = args[3].Int()
	} else if c.Result == types.Bytea {
		count = int64(len(insert))
	}
	head, err := substring(c.Result, s, 1, start-1)
	if err != nil {
		return null, err
	}
	_, tail := splitAt(c.Result, s, start+count-1)
	s, err = concat(head, insert+tail)
	return types.NewString(s), err
}

func strpos(s, part string) int64 {
	if i := strings.Index(s, part); i >= 0 {
		return charLength(s[:i]) + 1
	}
	return 0
}

// leftChars returns the first n characters or, if n is negative, all but the last -n.
func leftChars(s string, n int64) string {
	if n < 0 {
		n += charLength(s)
	}
	s, _ = splitAt(types.Text, s, n)
	return s
}

// rightChars returns the last n characters or, if n is negative, all but the first -n.
func rightChars(s string, n int64) string {
	if n >= 0 {
		n -= charLength(s)
	}
	_, s = splitAt(types.Text, s, -n)
	return s
}

// side is a set of the ends of a string.
type side int

const (
	leftSide side = 1 << iota
	rightSide
)

// pad makes lpad or rpad.
func pad(at side) evalFunc {
	return try3(func(s string, width int64, fill string) (string, error) {
		s, _ = splitAt(types.Text, s, width)
		missing := width - charLength(s)
		padding, err := repeat(fill, missing/max(charLength(fill), 1)+1)
		padding, _ = splitAt(types.Text, padding, missing)
		if at == leftSide {
			return padding + s, err
		}
		return s + padding, err
	})
}

func repeat(s string, n int64) (string, error) {
	if err := types.CheckSize(int64(len(s)) * n); err != nil || n < 0 {
		return "", err
	}
	return strings.Repeat(s, int(n)), nil
}

func replaceAll(s, from, to string) (string, error) {
	if err := types.CheckSize(int64(len(s) + strings.Count(s, from)*(len(to)-len(from)))); err != nil || from == "" {
		return s, err
	}
	return strings.ReplaceAll(s, from, to), nil
}

func translate(s, from, to string) (string, error) {
	sources, targets := []rune(from), []rune(to)
	return strings.Map(func(r rune) rune {
		switch i := slices.Index(sources, r); {
		case i < 0:
			return r
		case i < len(targets):
			return targets[i]
		}
		return -1 // drops the character
	}, s), nil
}

func reverseChars(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

// neverInText is a separator that splits nothing, since text cannot hold a zero byte.
const neverInText = "\x00"

func splitPart(s, separator string, n int64) (string, error) {
	if n == 0 {
		return "", errInvalidParameter("field position must not be zero")
	}
	if separator == "" {
		separator = neverInText
	}
	if n < 0 {
		parts := int64(strings.Count(s, separator)) + 1
		n += parts + 1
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
		return "", errInvalidParameter("character number must be positive")
	case n == 0:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "null character not permitted")
	case n > unicode.MaxRune:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "requested character too large for encoding: %d", n)
	case !utf8.ValidRune(rune(n)):
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", n)
	}
	return string(rune(n)), nil
}

func firstCodePoint(s string) int64 {
	if s == "" {
		return 0
	}
	r, _ := utf8.DecodeRuneInString(s)
	return int64(r)
}

// quoteNullable also serves quote_literal, which is strict and so never passes it a NULL.
func quoteNullable(c *function.Call, args []value) (value, error) {
	if args[0].IsNull() {
		return types.NewString("NULL"), nil
	}
	return types.NewString(types.QuoteLiteral(c.Text(0, args[0]))), nil
}

// lowerASCII is for keywords and identifiers, in which only ASCII letters have case.
func lowerASCII(s string) string { return locale.C.Lower(s) }
