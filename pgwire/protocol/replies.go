package protocol

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
	"github.com/txdb/txdb/sql/types"
)

const (
	// maxRowBytes is the largest row that clients accept.
	maxRowBytes = 1 << 30
	// nullLength is the length -1, which marks a NULL.
	nullLength = 0xffffffff

	textFormat   = 0
	binaryFormat = 1
)

func formatCode(isBinary bool) uint16 {
	if isBinary {
		return binaryFormat
	}
	return textFormat
}

// ReadyForQuery ends a round. The status is Idle, InBlock or FailedBlock.
func (w *Writer) ReadyForQuery(status byte) {
	w.buf = append(w.buf, readyForQuery, 0, 0, 0, lengthBytes+1, status)
}

// ParameterDescription lists the types of a prepared statement's parameters.
func (w *Writer) ParameterDescription(params []*types.Type) {
	w.beginMessage(parameterDescription)
	w.appendUint16(uint16(len(params)))
	for _, t := range params {
		w.appendUint32(t.OID)
	}
	w.endMessage()
}

// RowDescription lists the columns of a result.
func (w *Writer) RowDescription(layout session.Layout) {
	w.beginMessage(rowDescription)
	w.appendUint16(uint16(len(layout.Columns)))
	for i := range layout.Columns {
		column := &layout.Columns[i]
		w.buf = append(w.buf, column.Name...)
		w.buf = append(w.buf, 0)
		w.appendUint32(column.Table)
		w.appendUint16(uint16(column.Attnum))
		t, typmod := column.Type, column.Typmod
		if t.Base != nil { // as in PostgreSQL, a client need not know of domains
			t, typmod = t.Base, t.BaseTypmod
		}
		w.appendUint32(t.OID)
		w.appendUint16(uint16(t.Len))
		w.appendUint32(uint32(typmod))
		w.appendUint16(formatCode(layout.Formats.Binary(i)))
	}
	w.endMessage()
}

// DataRow encodes one row of a result. If the row is too large, none of it is sent.
func (w *Writer) DataRow(layout session.Layout, style *types.Style, row []types.Value) error {
	w.beginMessage(dataRow)
	w.appendUint16(uint16(len(layout.Columns)))
	for i := range layout.Columns {
		w.appendUint32(nullLength) // overwritten below unless the value is NULL
		valueStart := len(w.buf)
		if size := row[i].Size(); size > flushBytes || len(w.buf) > MaxIdleBufferBytes {
			if err := w.rowMemory.Resize(w.memory, 2*int64(len(w.buf)+size)); err != nil {
				w.abandonMessage()
				return err
			}
		}
		switch t := layout.Columns[i].Type; {
		case row[i].IsNull():
			continue
		case layout.Formats.Binary(i):
			w.buf = t.AppendBinary(style, w.buf, row[i])
		default:
			w.buf = t.AppendText(style, w.buf, row[i])
		}
		if len(w.buf)-w.messageStart > maxRowBytes {
			w.abandonMessage()
			return pgerr.New(pgerr.ProgramLimitExceeded, "result row is longer than %d bytes", maxRowBytes)
		}
		binary.BigEndian.PutUint32(w.buf[valueStart-lengthBytes:], uint32(len(w.buf)-valueStart))
	}
	w.endMessage()
	return w.FlushIfFull()
}

// CommandComplete ends a statement with its tag, such as "UPDATE 2".
func (w *Writer) CommandComplete(tag executor.Tag) {
	w.beginMessage(commandComplete)
	w.buf = append(w.buf, tag.Command...)
	if tag.HasRows {
		w.buf = append(w.buf, ' ')
		w.buf = strconv.AppendInt(w.buf, tag.Rows, 10)
	}
	w.buf = append(w.buf, 0)
	w.endMessage()
	_ = w.FlushIfFull()
}

// EmptyQuery answers a query that has no statement.
func (w *Writer) EmptyQuery() { w.Signal(emptyQueryResponse) }

// Report encodes an error, or sends a notice. The position counts characters from 1, and 0 is none.
func (w *Writer) Report(e *pgerr.Error, position int) {
	severity := cmp.Or(e.Severity, "ERROR")
	response := &pgproto3.ErrorResponse{
		Severity:            severity,
		SeverityUnlocalized: severity,
		Code:                string(e.Code),
		Position:            int32(position),
		Message:             sanitize(e.Message),
		Detail:              sanitize(e.Detail),
		Hint:                sanitize(e.Hint),
		InternalQuery:       sanitize(e.InternalQuery),
		InternalPosition:    int32(e.InternalPosition),
		Where:               sanitize(e.Where),
		SchemaName:          e.Schema,
		TableName:           e.Table,
		ColumnName:          e.Column,
		DataTypeName:        e.DataType,
		ConstraintName:      e.Constraint,
		Routine:             e.Routine,
	}
	if severity == "ERROR" || severity == "FATAL" {
		w.Send(response)
		return
	}
	w.Send((*pgproto3.NoticeResponse)(response))
	_ = w.Flush() // the statement may go on to wait, and the client should see the notice meanwhile
}

// sanitize makes text that may quote a client's bytes fit for a field, which a NUL would end.
func sanitize(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\x00", "?")
}

// ParameterStatus reports the value of a setting.
func (w *Writer) ParameterStatus(name, value string) {
	w.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
}

// Notification delivers a NOTIFY.
func (w *Writer) Notification(pid int32, channel, payload string) {
	w.Send(&pgproto3.NotificationResponse{PID: uint32(pid), Channel: channel, Payload: payload})
	_ = w.FlushIfFull()
}

// CopyInResponse asks for the data of a COPY FROM.
func (w *Writer) CopyInResponse(isBinary bool, columns int) {
	code := formatCode(isBinary)
	w.Send(&pgproto3.CopyInResponse{OverallFormat: byte(code), ColumnFormatCodes: slices.Repeat([]uint16{code}, columns)})
}

// CopyOutResponse announces the data of a COPY TO.
func (w *Writer) CopyOutResponse(isBinary bool, columns int) {
	code := formatCode(isBinary)
	w.Send(&pgproto3.CopyOutResponse{OverallFormat: byte(code), ColumnFormatCodes: slices.Repeat([]uint16{code}, columns)})
}

// CopyData encodes a piece of the data of a COPY TO.
func (w *Writer) CopyData(data []byte) error {
	w.beginMessage(CopyData)
	w.buf = append(w.buf, data...)
	w.endMessage()
	return w.FlushIfFull()
}
