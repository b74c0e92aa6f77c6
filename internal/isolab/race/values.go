package race

import (
	"context"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/txdb/txdb/internal/isolab/proxy"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// decoder turns binary values into text. It asks the server, whose own text the inspector's queries return.
type decoder struct {
	box   *target.Sandbox
	known map[binaryValue]string
}

type binaryValue struct {
	typ   uint32
	bytes string
}

func newDecoder(box *target.Sandbox) *decoder {
	return &decoder{box: box, known: map[binaryValue]string{}}
}

// text returns nil for NULL. A value that the server cannot read is shown in hexadecimal.
func (d *decoder) text(ctx context.Context, v proxy.Value) (*string, error) {
	switch {
	case v.Bytes == nil:
		return nil, nil
	case !v.Binary || v.Type == pgtype.TextOID || v.Type == pgtype.VarcharOID:
		return new(string(v.Bytes)), nil
	}
	key := binaryValue{v.Type, string(v.Bytes)}
	text, isKnown := d.known[key]
	if isKnown {
		return &text, nil
	}
	text = `\x` + hex.EncodeToString(v.Bytes)
	if v.Type != 0 {
		formats := []int16{pgtype.BinaryFormatCode}
		result := d.box.Control().ExecParams(ctx, "SELECT $1", [][]byte{v.Bytes}, []uint32{v.Type}, formats, nil).Read()
		if result.Err == nil {
			text = string(result.Rows[0][0])
		} else if target.Code(result.Err) == "" {
			return nil, result.Err
		}
	}
	d.known[key] = text
	return &text, nil
}

func (d *decoder) result(ctx context.Context, r proxy.Result) (target.Result, error) {
	result := target.Result{Tag: r.Tag, Columns: r.Columns}
	if r.Columns != nil {
		result.Rows = []target.Row{}
	}
	for _, values := range r.Rows {
		var row target.Row
		for _, value := range values {
			text, err := d.text(ctx, value)
			if err != nil {
				return result, err
			}
			row = append(row, text)
		}
		result.Rows = append(result.Rows, row)
	}
	return result, nil
}

// substitute writes a statement's parameters into it, as constants.
func (d *decoder) substitute(ctx context.Context, sql string, params []proxy.Value) (string, error) {
	if params == nil {
		return sql, nil
	}
	var written strings.Builder
	copied := 0
	for token := range sqltext.Postgres.Tokens(sql) {
		number, err := strconv.Atoi(token.Text)
		if err != nil || !strings.HasSuffix(sql[:token.Offset], "$") || number < 1 || number > len(params) {
			continue
		}
		value, err := d.text(ctx, params[number-1])
		if err != nil {
			return "", err
		}
		written.WriteString(sql[copied:token.Offset-1] + sqltext.Postgres.Literal(value, params[number-1].Type))
		copied = token.Offset + len(token.Text)
	}
	return written.String() + sql[copied:], nil
}
