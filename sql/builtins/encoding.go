package builtins

import (
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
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
			out = base64.StdEncoding.AppendEncode(out, line)
			if len(line) == bytesPerLine {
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

var formatSpecifier = regexp.MustCompile(`(?s)%(?:(\d+)\$)?(-*)(\d+|\*(?:(\d+)\$)?|)(.?)`)

// formatArgument returns the argument at a written position, or else the one after the last.
func formatArgument(position string, last, count int) (int, error) {
	arg, err := strconv.ParseInt(cmp.Or(position, strconv.Itoa(last+1)), 10, 32)
	switch {
	case err != nil:
		return 0, errRange(types.Int4)
	case arg == 0:
		return 0, errParameter("format specifies argument 0, but arguments are numbered from 1")
	case int(arg) >= count:
		return 0, errParameter("too few arguments for format()")
	}
	return int(arg), nil
}

func format(c *function.Call, args []value) (value, error) {
	if args[0].IsNull() {
		return null, nil
	}
	var out strings.Builder
	rest, arg := args[0].Str(), 0
	for m := formatSpecifier.FindStringSubmatch(rest); m != nil; m = formatSpecifier.FindStringSubmatch(rest) {
		before, after, _ := strings.Cut(rest, m[0])
		out.WriteString(before)
		rest = after
		if m[0] == "%%" {
			out.WriteByte('%')
			continue
		}
		verb, left := m[5], m[2] != ""
		width, err := strconv.ParseInt(cmp.Or(m[3], "0"), 10, 32)
		if strings.HasPrefix(m[3], "*") {
			arg, err = formatArgument(m[4], arg, len(args))
			if err == nil && !args[arg].IsNull() {
				var given value
				given, err = types.Int4.Parse(nil, c.Text(arg, args[arg]))
				width = max(given.Int(), -given.Int())
				left = left || given.Int() < 0
			}
		} else if err != nil {
			err = errRange(types.Int4)
		}
		switch {
		case err != nil:
			return null, err
		case width > math.MaxInt32:
			return null, errRange(types.Int4)
		case verb == "":
			return null, errParameter("unterminated format() type specifier").WithHint(`For a single "%%" use "%%%%".`)
		case !strings.Contains("sIL", verb):
			return null, errParameter(`unrecognized format() type specifier "%s"`, verb).WithHint(`For a single "%%" use "%%%%".`)
		}
		arg, err = formatArgument(m[1], arg, len(args))
		if err != nil {
			return null, err
		}
		if verb == "I" && args[arg].IsNull() {
			return null, pgerr.New(pgerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
		}
		text := map[string]string{"L": "NULL"}[verb]
		if !args[arg].IsNull() {
			text = c.Text(arg, args[arg])
			if verb == "I" {
				text = types.QuoteIdent(text)
			} else if verb == "L" {
				text = types.QuoteLiteral(text)
			}
		}
		size := int64(out.Len()+len(text)) + width
		if err := cmp.Or(types.CheckSize(size), c.Reserve(quota.Copies*size)); err != nil {
			return null, err
		}
		if padding := strings.Repeat(" ", int(max(width-length(text), 0))); !left {
			out.WriteString(padding + text)
		} else {
			out.WriteString(text + padding)
		}
	}
	return types.NewString(out.String() + rest), nil
}

func registerEncodings(r *function.Registry) {
	r.Declare("format(text) text stable nullable; format(text, any...) text stable nullable",
		function.Func{Eval: format, NullArrayIsEmpty: true})
	r.Scalar("encode(bytea, text) text", try2(encode))
	r.Scalar("decode(text, text) bytea", try2(decode))
	r.Scalar(each("md5($) text", "text", "bytea"), pure1(func(s string) string {
		sum := md5.Sum([]byte(s))
		return hex.EncodeToString(sum[:])
	}))
	for name, start := range map[string]func() hash.Hash{"sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New} {
		r.Scalar(name+"(bytea) bytea", pure1(func(s string) string {
			h := start()
			h.Write([]byte(s))
			return string(h.Sum(nil))
		}))
	}
	r.Scalar(each("$send($) bytea", "int2", "int4", "int8", "float4", "float8", "bool", "text", "bytea")+";"+
		each("$_send($) bytea", "numeric", "date", "time", "timestamp", "timestamptz", "interval", "uuid", "jsonb"), sendBinary)
	r.Scalar("pg_column_size(any) int4 stable", with1(func(c *function.Call, v value) (int64, error) {
		if size := c.ArgTypes[0].Len; size > 0 {
			return int64(size), nil
		}
		return int64(len(types.AppendValue(nil, v))), nil
	}))
	r.Declare("pg_typeof(any) regtype stable nullable",
		function.Func{KeepsUnknown: true, Eval: func(c *function.Call, _ []value) (value, error) {
			return types.NewInt(int64(c.ArgTypes[0].OID)), nil
		}})
	for name, wantNull := range map[string]bool{"num_nulls": true, "num_nonnulls": false} {
		r.Scalar(name+"(any...) int4 nullable", func(_ *function.Call, args []value) (value, error) {
			others := func(v value) bool { return v.IsNull() != wantNull }
			return types.NewInt(int64(len(slices.DeleteFunc(slices.Clone(args), others)))), nil
		})
	}
}
