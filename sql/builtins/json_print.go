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

func jsonbPretty(doc value) (string, error) {
	text, err := appendPretty(nil, parseStored(doc), "\n")
	return string(text), err
}

// appendPretty appends n with one item on each line. newline is a line break and the present indentation.
func appendPretty(buf []byte, n *json.Node, newline string) (_ []byte, err error) {
	if n.IsScalar() {
		return append(buf, n.Raw...), nil
	}
	buf = append(buf, n.Raw[0])
	for i, item := range n.Items {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = append(buf, newline+"    "...)
		if n.Kind == json.Object {
			buf = append(buf, json.Quote(item.Key)+": "...)
		}
		buf, err = appendPretty(buf, item, newline+"    ")
		if err != nil {
			return nil, err
		}
	}
	err = types.CheckSize(int64(len(buf)))
	buf = append(buf, newline...)
	return append(buf, n.Raw[len(n.Raw)-1]), err
}

func stripNulls(c *function.Call, n *json.Node, rest []value) (value, error) {
	return jsonResult(c, appendStripped(nil, n, rest[0].Bool()))
}

// appendStripped appends n without blanks, null members and, if asked, the nulls of arrays.
func appendStripped(buf []byte, n *json.Node, inArrays bool) []byte {
	if n.Kind == json.String {
		return append(buf, json.Quote(n.Text())...)
	}
	if n.IsScalar() {
		return append(buf, n.Raw...)
	}
	buf = append(buf, n.Raw[0])
	comma := ""
	for _, item := range n.Items {
		if item.Kind == json.Null && (n.Kind == json.Object || inArrays) {
			continue
		}
		buf = append(buf, comma...)
		comma = ","
		if n.Kind == json.Object {
			buf = append(buf, json.Quote(item.Key)+":"...)
		}
		buf = appendStripped(buf, item, inArrays)
	}
	return append(buf, n.Raw[len(n.Raw)-1])
}
