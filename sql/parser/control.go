package parser

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// controlWords are those that start a statement about transactions or settings.
var controlWords = []string{"begin", "start", "commit", "end", "rollback", "abort", "prepare", "set"}

// queryWords are the words that start a query or a change of rows.
var queryWords = []string{"select", "insert", "update", "delete", "merge", "with", "values"}

// readWords start a statement that may well do nothing but read, and writeWords one that is meant to write.
var (
	readWords  = []string{"select", "with", "values", "table", "(", "show", "explain", "execute", "copy"}
	writeWords = []string{"insert", "update", "delete", "merge", "call"}
)

// MayControl reports whether a statement of sql may begin or end a transaction,
// or be a SET. It is far cheaper than Parse.
func MayControl(sql string) bool {
	l := lexer{sql: sql}
	startsStatement := true
	for l.next() != tokenEnd {
		if startsStatement && slices.ContainsFunc(controlWords, l.is) {
			return true
		}
		startsStatement = l.is(";")
	}
	return false
}

// StartsWork reports whether a statement that starts with head is a query or a change of rows,
// and so is certain not to begin or end a transaction block.
func StartsWork(head string) bool { return startsWithOneOf(head, queryWords) }

// MayOnlyRead reports whether sql starts as a statement does that only reads. It may write all the same, as SELECT f() can.
func MayOnlyRead(sql string) bool { return startsWithOneOf(sql, readWords) }

// StartsWrite reports whether sql starts with a statement that is meant to change rows.
func StartsWrite(sql string) bool { return startsWithOneOf(sql, writeWords) }

func startsWithOneOf(sql string, words []string) bool {
	l := lexer{sql: sql}
	l.next()
	return slices.ContainsFunc(words, l.is)
}

// MayStartAsOf reports whether sql may open with a transaction AS OF SYSTEM TIME.
// For most queries it reads one word.
func MayStartAsOf(sql string) bool {
	l := lexer{sql: sql}
	l.next()
	if !l.takesTransactionModes() {
		return false
	}
	for l.next() != tokenEnd {
		if mode, _, ok := extensionAt(l); ok && mode.name == AsOfOption {
			return true
		}
	}
	return false
}

// TransactionMode returns a mode of BEGIN or SET TRANSACTION as the name and value of a setting.
func TransactionMode(mode *pg.Node) (name, value string) {
	def := mode.GetDefElem()
	arg := def.Arg.GetAConst()
	if arg.GetSval() != nil {
		return def.Defname, arg.GetSval().Sval
	}
	return def.Defname, strconv.Itoa(int(arg.GetIval().GetIval()))
}
