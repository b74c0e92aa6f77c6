package datetime

import (
	"errors"

	"github.com/txdb/txdb/sql/pgerr"
)

// What can be wrong with an input. The parsers return these, and clientError adds the text and the type.
var (
	errFormat = errors.New("format")
	errField  = errors.New("field")
	errOrder  = errors.New("month or day")
	errOffset = errors.New("offset")
)

// clientError turns one of the errors above into the one that the client gets. It passes any other through.
func clientError(problem error, typeName, text string) error {
	switch problem {
	case errFormat:
		return pgerr.New(pgerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, typeName, text)
	case errField:
		return ErrField(text)
	case errOrder:
		return ErrField(text).WithHint(`Perhaps you need a different "DateStyle" setting.`)
	case errOffset:
		return ErrOffset(text)
	}
	return problem
}

// ErrField reports that a field of a date or time is out of range.
func ErrField(text string) *pgerr.Error {
	return pgerr.New(pgerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
}

// ErrOffset reports that a zone's offset is out of range.
func ErrOffset(text string) error {
	return pgerr.New(pgerr.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "%s"`, text)
}

// ErrRange reports that a value of the named type cannot be represented.
func ErrRange(typeName string) error {
	return pgerr.New(pgerr.DatetimeFieldOverflow, "%s out of range", typeName)
}
