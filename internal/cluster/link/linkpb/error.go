// Package linkpb holds the one message that all protocols between nodes share: an
// error with a SQLSTATE. It is internal to txdb.
package linkpb

import (
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// NewError converts an error for sending.
func NewError(err error) *Error {
	e := pgerr.From(err)
	return &Error{
		Code:     string(e.Code),
		Severity: e.Severity,
		Message:  validUTF8(e.Message),
		Detail:   validUTF8(e.Detail),
		Hint:     validUTF8(e.Hint),
		Where:    validUTF8(e.Where),
		Routine:  e.Routine,
	}
}

// validUTF8 is needed because an error may quote any bytes, and protobuf refuses such a string.
func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// Err converts a received error back.
func (e *Error) Err() *pgerr.Error {
	return &pgerr.Error{
		Code:     pgerr.Code(e.GetCode()),
		Severity: e.GetSeverity(),
		Message:  e.GetMessage(),
		Detail:   e.GetDetail(),
		Hint:     e.GetHint(),
		Where:    e.GetWhere(),
		Routine:  e.GetRoutine(),
	}
}
