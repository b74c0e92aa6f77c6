package builtins

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerUnicode(r *function.Registry) {
	r.Scalar("unistr(text) text", try1(unistr))
	r.Scalar("parse_ident(str text, strict bool=true) text[]", try2(parseIdentifier))
	r.Scalar("normalize(text, text=NFC) text normalization; is_normalized(text, text=NFC) bool normalization", with2(normalize))
	r.Scalar("unicode_version() text unicode", unicodeVersion)
}

var unicodeEscape = regexp.MustCompile(`^\\(?:u?([[:xdigit:]]{4})|\+([[:xdigit:]]{6})|U([[:xdigit:]]{8}))`)

func unistr(s string) (string, error) {
	var out []byte
	var high rune
	unpaired := pgerr.New(pgerr.SyntaxError, "invalid Unicode surrogate pair")
	for s != "" {
		if s[0] != '\\' || strings.HasPrefix(s, `\\`) {
			if high != 0 {
				return "", unpaired
			}
			out = append(out, s[0])
			s = strings.TrimPrefix(s, `\`)[1:]
			continue
		}
		m := unicodeEscape.FindStringSubmatch(s)
		if m == nil {
			return "", pgerr.New(pgerr.SyntaxError, "invalid Unicode escape").
				WithHint(`Unicode escapes must be \XXXX, \+XXXXXX, \uXXXX, or \UXXXXXXXX.`)
		}
		code, _ := strconv.ParseInt(m[1]+m[2]+m[3], 16, 64) // the pattern checked the digits
		switch r := rune(code); {
		case code == 0 || code > utf8.MaxRune:
			return "", errInvalidParameter("invalid Unicode code point: %04X", code)
		case high != 0 && utf16.DecodeRune(high, r) != utf8.RuneError:
			out = utf8.AppendRune(out, utf16.DecodeRune(high, r))
			high = 0
		case high != 0:
			return "", unpaired
		case utf16.IsSurrogate(r):
			high = r
		default:
			out = utf8.AppendRune(out, r)
		}
		s = s[len(m[0]):]
	}
	if high != 0 {
		return "", unpaired
	}
	return string(out), nil
}

var identifierPart = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([A-Za-z_[:^ascii:]][\w$[:^ascii:]]*))\s*`)

func parseIdentifier(text string, strict bool) (value, error) {
	var parts []value
	for rest, more := text, true; more; {
		m := identifierPart.FindStringSubmatch(rest)
		if m != nil {
			rest, more = strings.CutPrefix(rest[len(m[0]):], ".")
		}
		if m == nil || !more && strict && rest != "" {
			return null, errInvalidParameter(`string is not a valid identifier: "%s"`, text)
		}
		parts = append(parts, types.NewString(strings.ReplaceAll(m[1], `""`, `"`)+lowerASCII(m[2])))
	}
	return types.ArrayOf(parts), nil
}

func normalize(c *function.Call, s, name string) (value, error) {
	form, ok := map[string]norm.Form{"nfc": norm.NFC, "nfd": norm.NFD, "nfkc": norm.NFKC, "nfkd": norm.NFKD}[lowerASCII(name)]
	if !ok {
		return null, errInvalidParameter("invalid normalization form: %s", name)
	}
	if c.Result == types.Bool {
		return types.NewBool(locale.Normalize(form, s) == s), nil
	}
	return types.NewString(locale.Normalize(form, s)), nil
}

func unicodeVersion(*function.Call, []value) (value, error) {
	return types.NewString(locale.UnicodeVersion()), nil
}
