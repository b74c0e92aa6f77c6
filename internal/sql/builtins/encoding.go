package builtins

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/types"
)

func encode(data, format string) (string, error) {
	if err := types.CheckSize(2 * int64(len(data))); err != nil {
		return "", err
	}
	switch lower(format) {
	case "hex":
		return hex.EncodeToString([]byte(data)), nil
	case "escape":
		return string(types.AppendEscapes(nil, data, 1, 0x7F)), nil
	case "base64":
		const bytesPerLine = 57
		var out []byte
		for line := range slices.Chunk([]byte(data), bytesPerLine) {
			if out = base64.StdEncoding.AppendEncode(out, line); len(line) == bytesPerLine {
				out = append(out, '\n')
			}
		}
		return string(out), nil
	}
	return "", errParameter(`unrecognized encoding: "%s"`, format)
}

func decode(text, format string) (string, error) {
	switch lower(format) {
	case "hex":
		return types.DecodeHex(text)
	case "escape":
		return types.DecodeEscapes(text)
	case "base64":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if err != nil {
			return "", errParameter("invalid base64 end sequence")
		}
		return string(data), nil
	}
	return "", errParameter(`unrecognized encoding: "%s"`, format)
}

var formatSpecifier = regexp.MustCompile(`(?s)%(?:(\d+)\$)?(-*)(\d*)(.?)`)

func format(c *Call, args []value) (value, error) {
	if args[0].IsNull() {
		return null, nil
	}
	var out strings.Builder
	rest, arg := args[0].Str(), 0
	for m := formatSpecifier.FindStringSubmatch(rest); m != nil; m = formatSpecifier.FindStringSubmatch(rest) {
		before, after, _ := strings.Cut(rest, m[0])
		out.WriteString(before)
		if rest = after; m[0] == "%%" {
			out.WriteByte('%')
			continue
		}
		if arg++; m[1] != "" {
			arg, _ = strconv.Atoi(m[1]) // saturates
		}
		switch verb := m[4]; {
		case verb == "*":
			return null, pgerr.Unsupported("a format() width taken from an argument")
		case verb == "":
			return null, errParameter("unterminated format() type specifier").WithHint(`For a single "%%" use "%%%%".`)
		case !strings.Contains("sIL", verb):
			return null, errParameter(`unrecognized format() type specifier "%s"`, verb).WithHint(`For a single "%%" use "%%%%".`)
		case arg == 0:
			return null, errParameter("format specifies argument 0, but arguments are numbered from 1")
		case arg >= len(args):
			return null, errParameter("too few arguments for format()")
		case verb == "I" && args[arg].IsNull():
			return null, pgerr.New(pgerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
		}
		text := map[string]string{"L": "NULL"}[m[4]]
		if !args[arg].IsNull() {
			if text = c.text(arg, args[arg]); m[4] == "I" {
				text = types.QuoteIdent(text)
			} else if m[4] == "L" {
				text = types.QuoteLiteral(text)
			}
		}
		width, _ := strconv.ParseInt(m[3], 10, 32) // saturates; none is 0
		if err := types.CheckSize(int64(out.Len()+len(text)) + width); err != nil {
			return null, err
		}
		if padding := strings.Repeat(" ", int(max(width-length(text), 0))); m[2] == "" {
			out.WriteString(padding + text)
		} else {
			out.WriteString(text + padding)
		}
	}
	return types.NewString(out.String() + rest), nil
}

func init() {
	def("format(text) text stable nullable; format(text, any...) text stable nullable", format)
	def("encode(bytea, text) text", try2(encode))
	def("decode(text, text) bytea", try2(decode))
	def(each("md5($) text", "text", "bytea"), pure1(func(s string) string {
		sum := md5.Sum([]byte(s))
		return hex.EncodeToString(sum[:])
	}))
	for name, start := range map[string]func() hash.Hash{"sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New} {
		def(name+"(bytea) bytea", pure1(func(s string) string {
			h := start()
			h.Write([]byte(s))
			return string(h.Sum(nil))
		}))
	}
	def("convert_from(bytea, name) text; convert_to(text, name) bytea", try2(func(s, encoding string) (string, error) {
		if strings.ReplaceAll(lower(encoding), "-", "") != "utf8" {
			return "", pgerr.Unsupported(`encoding "%s"`, encoding)
		}
		return s, types.CheckText(s)
	}))
	def("get_byte(bytea, int4) int4", try2(func(s string, i int64) (int64, error) {
		if i < 0 || i >= int64(len(s)) {
			return 0, pgerr.New(pgerr.ArraySubscriptError, "index %d out of valid range, 0..%d", i, len(s)-1)
		}
		return int64(s[i]), nil
	}))
	def(each("$send($) bytea", "int2", "int4", "int8", "float4", "float8"), sendBinary)
	for names, generate := range map[string]func() (uuid.UUID, error){"gen_random_uuid|uuidv4": uuid.NewRandom, "uuidv7": uuid.NewV7} {
		def(names+"() uuid volatile", func(*Call, []value) (value, error) {
			id, err := generate()
			return types.NewString(string(id[:])), err
		})
	}
	def("pg_typeof(any) regtype stable nullable", func(c *Call, _ []value) (value, error) { return types.NewInt(int64(c.ArgTypes[0].OID)), nil })
	for name, wantNull := range map[string]bool{"num_nulls": true, "num_nonnulls": false} {
		def(name+"(any...) int4 nullable", func(_ *Call, args []value) (value, error) {
			others := func(v value) bool { return v.IsNull() != wantNull }
			return types.NewInt(int64(len(slices.DeleteFunc(slices.Clone(args), others)))), nil
		})
	}
}
