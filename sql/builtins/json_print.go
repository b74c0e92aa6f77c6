package builtins

import (
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

func registerJSONPrinting(r *function.Registry) {
	r.Scalar("jsonb_pretty(jsonb) text", try1(jsonbPretty))
	r.Scalar(each("$_strip_nulls(target $, strip_in_arrays bool=false) $", jsonTypes...), onDocument(stripNulls))
}

const prettyIndent = "    "

func jsonbPretty(doc json.Binary) (string, error) {
	if err := types.CheckSize(int64(len(doc)) + indentation(doc, 1)); err != nil {
		return "", err
	}
	return string(appendPretty(nil, doc, "\n")), nil
}

// indentation returns at least the number of spaces that jsonb_pretty puts before the lines of a part at some depth.
func indentation(part json.Binary, depth int) (spaces int64) {
	for i := range part.Len() {
		spaces += indentation(part.At(i), depth+1)
	}
	if part.Kind().IsScalar() {
		return 0
	}
	return spaces + int64((part.Len()+1)*depth*len(prettyIndent))
}

// appendPretty appends doc with one item on each line. newline is a line break and the present indentation.
func appendPretty(buf []byte, doc json.Binary, newline string) []byte {
	if doc.Kind().IsScalar() {
		return doc.AppendText(buf)
	}
	open, end := doc.Kind().Brackets()
	inner := newline + prettyIndent
	buf = append(buf, open)
	for i := range doc.Len() {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = append(buf, inner...)
		if doc.Kind() == json.Object {
			buf = append(json.AppendQuoted(buf, doc.Key(i)), ": "...)
		}
		buf = appendPretty(buf, doc.At(i), inner)
	}
	return append(append(buf, newline...), end)
}

func stripNulls(c *function.Call, doc json.Value, rest []value) (value, error) {
	if err := checkEscapes(doc); err != nil {
		return null, err
	}
	return jsonResult(c, appendStripped(nil, doc, rest[0].Bool()))
}

// appendStripped appends doc without blanks, null members and, if asked, the nulls of arrays.
func appendStripped(buf []byte, doc json.Value, inArrays bool) []byte {
	if doc.Kind() == json.String {
		return json.AppendQuoted(buf, doc.Text())
	}
	if doc.Kind().IsScalar() {
		return append(buf, doc.Text()...)
	}
	open, end := doc.Kind().Brackets()
	buf = append(buf, open)
	comma := ""
	for i := range doc.Len() {
		item := doc.Item(i)
		if item.Kind() == json.Null && (doc.Kind() == json.Object || inArrays) {
			continue
		}
		buf = append(buf, comma...)
		comma = ","
		if doc.Kind() == json.Object {
			buf = append(json.AppendQuoted(buf, doc.Key(i)), ':')
		}
		buf = appendStripped(buf, item, inArrays)
	}
	return append(buf, end)
}
