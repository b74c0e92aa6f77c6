package builtins

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

func registerEncodings(r *function.Registry) {
	r.Scalar("encode(bytea, text) text", try2(encode))
	r.Scalar("decode(text, text) bytea", try2(decode))
}

func encode(data, format string) (string, error) {
	if err := types.CheckSize(2 * int64(len(data))); err != nil {
		return "", err
	}
	switch lowerASCII(format) {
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
	return "", errInvalidParameter(`unrecognized encoding: "%s"`, format)
}

func decode(text, format string) (string, error) {
	switch lowerASCII(format) {
	case "hex":
		return types.DecodeHex(text)
	case "escape":
		return types.DecodeEscapes(text)
	case "base64":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if err != nil {
			return "", errInvalidParameter("invalid base64 end sequence")
		}
		return string(data), nil
	}
	return "", errInvalidParameter(`unrecognized encoding: "%s"`, format)
}
