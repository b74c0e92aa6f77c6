package target

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// The SQLSTATEs that the lab tells apart, under PostgreSQL's names.
const (
	syntaxError                = "42601"
	serializationFailure       = "40001"
	statementCompletionUnknown = "40003"
	deadlockDetected           = "40P01"
	lockNotAvailable           = "55P03"
	queryCanceled              = "57014"
	adminShutdown              = "57P01"
	crashShutdown              = "57P02"
	cannotConnectNow           = "57P03"
)

// Code returns an error's SQLSTATE, or "" if the server did not send it.
func Code(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// IsConflict reports whether an SQLSTATE is one that only another transaction
// can cause: a serialization failure, a deadlock, or a wait given up.
func IsConflict(code string) bool {
	return code == serializationFailure || code == deadlockDetected || code == lockNotAvailable || code == queryCanceled
}

// Retryable reports whether an error has aborted the transaction because of another one.
func Retryable(err error) bool { return IsConflict(Code(err)) }

// BlamesStatement reports whether an SQLSTATE blames the text of a statement rather than the data.
func BlamesStatement(code string) bool {
	switch code {
	case "0A000", // feature_not_supported
		"22P02", // invalid_text_representation
		"22007", // invalid_datetime_format
		"22023", // invalid_parameter_value
		"3F000": // invalid_schema_name
		return true
	}
	return strings.HasPrefix(code, "42") // syntax error or access rule violation
}
