package pgwire

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/types"
)

const (
	// flushBytes is how much of a long result is gathered before it is sent.
	flushBytes = 32 << 10
	// maxRowBytes is the largest row that clients accept.
	maxRowBytes = 1 << 30
)

func (c *conn) flush() error {
	if len(c.out) > 0 && c.outErr == nil {
		if c.hosted != nil {
			c.hosted.reply(busy)
		} else if c.write(c.out) != nil {
			c.outErr = errClientLost
		}
	}
	c.clearOutput()
	return c.outErr
}

// flushBeforeRead is flush for a caller that reads or ends next. A host leaves
// the output for the reply that says so.
func (c *conn) flushBeforeRead() error {
	if c.hosted != nil {
		return c.outErr
	}
	return c.flush()
}

func (c *conn) clearOutput() {
	c.out, c.outStart = c.out[:0], 0
	if cap(c.out) > keptBytes {
		c.out = nil
	}
}

func (c *conn) flushIfFull() error {
	if len(c.out) < flushBytes {
		return nil
	}
	return c.flush()
}

func (c *conn) signal(kind byte) { c.out = append(c.out, kind, 0, 0, 0, 4) }

func (c *conn) begin(kind byte) {
	c.outStart = len(c.out)
	c.signal(kind)
}

func (c *conn) end() {
	binary.BigEndian.PutUint32(c.out[c.outStart+1:], uint32(len(c.out)-c.outStart-1))
	c.outStart = len(c.out)
}

func (c *conn) uint16(n uint16) { c.out = binary.BigEndian.AppendUint16(c.out, n) }
func (c *conn) uint32(n uint32) { c.out = binary.BigEndian.AppendUint32(c.out, n) }

func (c *conn) send(message pgproto3.BackendMessage) {
	out, err := message.Encode(c.out)
	if err != nil {
		c.outErr = fatal(pgerr.ProgramLimitExceeded, "%v", err)
		return
	}
	c.out, c.outStart = out, len(out)
}

func (c *conn) parameterDescription(params []*types.Type) {
	c.begin('t')
	c.uint16(uint16(len(params)))
	for _, t := range params {
		c.uint32(t.OID)
	}
	c.end()
}

func (c *conn) RowDescription(layout session.Layout) {
	c.begin('T')
	c.uint16(uint16(len(layout.Columns)))
	for i := range layout.Columns {
		column := &layout.Columns[i]
		c.out = append(append(c.out, column.Name...), 0)
		c.uint32(column.Table)
		c.uint16(uint16(column.Attnum))
		c.uint32(column.Type.OID)
		c.uint16(uint16(column.Type.Len))
		c.uint32(uint32(column.Typmod))
		c.uint16(formatCode(layout.Formats.Binary(i)))
	}
	c.end()
}

func formatCode(binary bool) uint16 {
	if binary {
		return 1
	}
	return 0
}

func (c *conn) DataRow(layout session.Layout, style *types.Style, row []types.Value) error {
	c.begin('D')
	c.uint16(uint16(len(layout.Columns)))
	for i := range layout.Columns {
		c.out = append(c.out, 0xff, 0xff, 0xff, 0xff)
		start, t := len(c.out), layout.Columns[i].Type
		if size := row[i].Size(); size > flushBytes || len(c.out) > keptBytes {
			if err := c.outMemory.Resize(c.session.Memory(), 2*int64(len(c.out)+size)); err != nil {
				c.out = c.out[:c.outStart]
				return err
			}
		}
		switch {
		case row[i].IsNull():
			continue
		case layout.Formats.Binary(i):
			c.out = t.AppendBinary(style, c.out, row[i])
		default:
			c.out = t.AppendText(style, c.out, row[i])
		}
		if len(c.out)-c.outStart > maxRowBytes {
			c.out = c.out[:c.outStart]
			return pgerr.New(pgerr.ProgramLimitExceeded, "result row is longer than %d bytes", maxRowBytes)
		}
		binary.BigEndian.PutUint32(c.out[start-4:], uint32(len(c.out)-start))
	}
	c.end()
	return c.flushIfFull()
}

func (c *conn) CommandComplete(tag executor.Tag) {
	c.begin('C')
	c.out = append(c.out, tag.Command...)
	if tag.HasRows {
		c.out = strconv.AppendInt(append(c.out, ' '), tag.Rows, 10)
	}
	c.out = append(c.out, 0)
	c.end()
	_ = c.flushIfFull()
}

func (c *conn) EmptyQuery() { c.signal(emptyQuery) }

func (c *conn) Report(e *pgerr.Error, position int) {
	// These may quote a client's bytes, and a NUL would end the field.
	clean := func(text string) string { return strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\x00", "?") }
	severity := cmp.Or(e.Severity, "ERROR")
	response := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.Code), Position: int32(position),
		Message: clean(e.Message), Detail: clean(e.Detail), Hint: clean(e.Hint), Where: clean(e.Where),
		SchemaName: e.Schema, TableName: e.Table, ColumnName: e.Column, DataTypeName: e.DataType,
		ConstraintName: e.Constraint, Routine: e.Routine,
	}
	if severity == "ERROR" || severity == "FATAL" {
		c.send(response)
		return
	}
	c.send((*pgproto3.NoticeResponse)(response))
	_ = c.flush() // the statement may go on to wait
}

func (c *conn) ParameterStatus(name, value string) {
	c.send(&pgproto3.ParameterStatus{Name: name, Value: value})
}

func (c *conn) Notification(pid int32, channel, payload string) {
	c.send(&pgproto3.NotificationResponse{PID: uint32(pid), Channel: channel, Payload: payload})
	_ = c.flushIfFull()
}
