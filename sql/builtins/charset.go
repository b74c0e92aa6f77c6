package builtins

import (
	"golang.org/x/text/transform"

	"github.com/txdb/txdb/sql/charset"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

func registerCharsets(r *function.Registry) {
	r.Scalar("convert(bytea, name, name) bytea", try3(recode))
	r.Scalar("convert_from(bytea, name) text", try2(func(s, from string) (string, error) { return recode(s, from, "utf8") }))
	r.Scalar("length(bytea, name) int4", try2(encodedLength))
	r.Scalar("convert_to(text, name) bytea", try2(func(s, to string) (string, error) { return recode(s, "utf8", to) }))
}

// recode converts a string from one encoding to another, by way of UTF-8.
func recode(s, from, to string) (string, error) {
	source, knownSource := charset.Named(from)
	target, knownTarget := charset.Named(to)
	if !knownSource {
		return "", errInvalidParameter(`invalid source encoding name "%s"`, from)
	}
	if !knownTarget {
		return "", errInvalidParameter(`invalid destination encoding name "%s"`, to)
	}
	var err error
	if source != nil {
		s, _, err = transform.String(source.Decoder(), s)
	} else {
		err = types.CheckText(s)
	}
	if err != nil || target == nil {
		return s, err
	}
	encoded, err := target.Encode(nil, s)
	return string(encoded), err
}

func encodedLength(s, from string) (int64, error) {
	s, err := recode(s, from, "utf8")
	return charLength(s), err
}
