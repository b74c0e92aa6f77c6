// Package pgerr is the error that a client sees: a SQLSTATE and the fields of
// PostgreSQL's ErrorResponse. Notices use the same type.
package pgerr

import (
	"errors"
	"fmt"
)

// Error is an error or a notice. The With methods change the receiver, so an
// Error that is shared must be copied first.
type Error struct {
	Severity string // empty means ERROR
	Code     Code
	Message  string
	Detail   string
	Hint     string
	// Offset is one more than the byte offset in the query text, or zero. The
	// session turns it into the character position that the wire carries.
	Offset int
	// InternalQuery is text that the client did not send, such as a statement of stored
	// code. InternalPosition points into it, and counts characters from 1.
	InternalQuery    string
	InternalPosition int
	Where            string
	// InStoredCode says that the error arose in a stored routine, and that Where names each call that was open.
	InStoredCode bool
	Schema       string
	Table        string
	Column       string
	DataType     string
	Constraint   string
	Routine      string
	// Keys lists those that Detail quotes, if it was written without knowing who may read them.
	Keys *QuotedKey
}

// QuotedKey is a stored key, its phrase in a detail, and the phrase for those who may not read it.
type QuotedKey struct {
	Stored         []byte
	Phrase, Hidden string
	Next           *QuotedKey
}

func (e *Error) Error() string { return e.Message }

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Notice returns a message of severity NOTICE.
func Notice(code Code, format string, args ...any) *Error {
	e := New(code, format, args...)
	e.Severity = "NOTICE"
	return e
}

// Warning returns a message of severity WARNING.
func Warning(code Code, format string, args ...any) *Error {
	e := New(code, format, args...)
	e.Severity = "WARNING"
	return e
}

// Fatal returns an error that ends the connection.
func Fatal(code Code, format string, args ...any) *Error {
	e := New(code, format, args...)
	e.Severity = "FATAL"
	return e
}

// Unsupported refuses a feature by name.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", fmt.Sprintf(format, args...))
}

// WithDetail sets the detail, which states facts in whole sentences.
func (e *Error) WithDetail(format string, args ...any) *Error {
	e.Detail = fmt.Sprintf(format, args...)
	return e
}

// WithHint sets the hint, which gives advice in whole sentences.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// At points the error at a parse node's location, unless it already points
// somewhere or the location is unknown (negative).
func (e *Error) At(location int32) *Error {
	if e.Offset == 0 && location >= 0 {
		e.Offset = int(location) + 1
	}
	return e
}

// From returns a copy of the Error in err's chain, or wraps err as an
// internal error.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		copied := *e
		return &copied
	}
	return &Error{Code: InternalError, Message: err.Error()}
}

// Is reports whether err carries the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
