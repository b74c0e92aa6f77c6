package mysql

import (
	"github.com/txdb/txdb/sql/pgerr"
)

// fail raises an error, which Parse or Lower catches and returns.
func fail(code pgerr.Code, format string, args ...any) { pgerr.Raise(pgerr.New(code, format, args...)) }

// unsupported raises 0A000 for a feature.
func unsupported(format string, args ...any) { pgerr.Raise(pgerr.Unsupported(format, args...)) }

// refuseIf raises 0A000 if a feature is used.
func refuseIf(used bool, feature string) {
	if used {
		unsupported("%s", feature)
	}
}

func tooDeep() *pgerr.Error {
	return pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded").
		WithDetail("A statement in MySQL's dialect may nest %d levels deep, and an expression may have %d tokens.", maxBrackets, maxChain)
}

func tooLarge() *pgerr.Error {
	return pgerr.New(pgerr.StatementTooComplex, "query is too large").WithHint("Split the statement.")
}
