package table

import (
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// DescribeKey renders a stored key as "(a, b)=(1, 2)", as far as it can be decoded.
func DescribeKey(c *catalog.Snapshot, key []byte) (table, text string) {
	fileNode, rest, ok := FileNodeOf(key)
	r := c.TableOf(fileNode)
	if _, isDatabase := c.Object(fileNode).(*catalog.Database); isDatabase {
		return "txdb_sagas", ""
	}
	if !ok || r == nil {
		return "", ""
	}
	var names, values []string
	decodeColumn := func(name string, t *types.Type, order types.KeyOrder) bool {
		if len(rest) == 0 || rest[0] == afterColumns {
			return false
		}
		var v types.Value
		v, rest, ok = t.DecodeKey(rest, order)
		if ok {
			names = append(names, name)
			values = append(values, valueText(types.DefaultStyle(), t, v))
		}
		return ok
	}
	hidden := fileNode == r.FileNode
	for _, ix := range r.Indexes {
		if ix.FileNode == fileNode || ix.Clustered() && fileNode == r.FileNode {
			hidden = false
			for _, k := range ix.Keys {
				if k.Expr != nil || ix.Inverted() {
					break
				}
				keyColumn, order := &r.Columns[k.Column], c.ColumnKeyOrder(r, k)
				if decoded := decodeColumn(keyColumn.Name, c.Type(keyColumn.Type), order); !decoded {
					break
				}
			}
		}
	}
	if hidden {
		decodeColumn("row id", types.Int8, types.KeyOrder{})
	}
	if len(names) == 0 {
		return r.Name, ""
	}
	return r.Name, parenthesized(names) + "=" + parenthesized(values)
}

func valueText(style *types.Style, t *types.Type, v types.Value) string {
	if v.IsNull() {
		return "null"
	}
	return string(t.AppendText(style, nil, v))
}

// KeyText renders a key for an error's detail.
func KeyText(style *types.Style, names []string, ts []*types.Type, values []types.Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = valueText(style, ts[i], v)
	}
	return parenthesized(names) + "=" + parenthesized(texts)
}

func parenthesized(items []string) string { return "(" + strings.Join(items, ", ") + ")" }
