package footprint

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// words is a statement or a function's body, with the patterns that the scanner looks for.
type words []sqltext.Token

// text returns "" past either end.
func (w words) text(i int) string {
	if i < 0 || i >= len(w) {
		return ""
	}
	return w[i].Text
}

func (w words) isOneOf(i int, texts ...string) bool { return slices.Contains(texts, w.text(i)) }

func (w words) hasAny(texts []string) bool {
	return slices.ContainsFunc(w, func(t sqltext.Token) bool { return slices.Contains(texts, t.Text) })
}

// name returns a token as an identifier in upper case, or "" if it is none.
func (w words) name(i int) string {
	switch text := w[i].Text; {
	case w[i].Kind == sqltext.Word:
		return text
	case w[i].Kind == sqltext.Quoted && (text[0] == '"' || text[0] == '`'):
		quote := text[:1]
		return strings.ToUpper(strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote))
	}
	return ""
}

// before returns the index of the token before a name and its qualifiers.
func (w words) before(i int) int {
	for w.text(i-1) == "." {
		i -= 2
	}
	return i - 1
}

// use is a set of the ways in which a statement uses a relation.
type use int

const (
	reading use = 1 << iota
	inserting
	changing // by UPDATE or DELETE
)

// use tells from the words before a relation's name how it is used.
func (w words) use(i int, dialect sqltext.Dialect) use {
	at := w.before(i)
	for w.isOneOf(at, "ONLY", "INTO", "IGNORE") || w.text(at) == "(" && w.text(at-1) == "ONLY" {
		at--
	}
	switch {
	case w.isOneOf(at, "INSERT", "COPY") && !w.hasAny([]string{"UPDATE"}):
		return inserting | w.copyOut()
	case w.isOneOf(at, "INSERT", "MERGE", "REPLACE"):
		return inserting | changing
	case w.text(at) == "UPDATE", w.text(at) == "FROM" && w.text(at-1) == "DELETE":
		return changing
	case dialect == sqltext.MySQL && w.isOneOf(0, "UPDATE", "DELETE", "INSERT", "REPLACE"): // it can change several tables
		return inserting | changing
	}
	return reading
}

func (w words) copyOut() use {
	if w.text(0) == "COPY" && w.hasAny([]string{"TO"}) {
		return reading
	}
	return 0
}

func (w words) locksRows() bool {
	for i := range w {
		if w.text(i) == "FOR" && w.isOneOf(i+1, "UPDATE", "NO", "SHARE", "KEY") || w.text(i) == "SHARE" && w.text(i+1) == "MODE" {
			return true
		}
	}
	return false
}

// isInequality reports whether a token is the < or > of an operator that compares by order.
func (w words) isInequality(i int) bool {
	return w.isOneOf(i, "<", ">") && !w.isOneOf(i-1, "<", ">", "-", "=", "@", "#") && !w.isOneOf(i+1, "<", ">", "@")
}

// hasOrdering reports whether anything is sorted, or compared other than for equality.
func (w words) hasOrdering() bool {
	for i := range w {
		if w.isInequality(i) || w.isOneOf(i, "ORDER", "BETWEEN", "MAX", "MIN", "GREATEST", "LEAST", "%") {
			return true
		}
	}
	return false
}

func (w words) isNumber(i int) bool {
	return w.text(i) != "" && strings.Trim(w.text(i), "0123456789") == ""
}

func (w words) sortsByPosition(i int) bool { return w.text(i-1) == "BY" && w.isNumber(i) }

// equalsConstant reports whether a column is compared with a number, as in id = 1 or id IN (1, 2).
func (w words) equalsConstant(i int) bool {
	return w.text(i+1) == "=" && w.isNumber(i+2) || w.text(i+1) == "IN" && w.isNumber(i+3) ||
		w.isOneOf(i+1, "<", "!") && w.isNumber(i+3) || w.text(w.before(i)) == "=" && w.isNumber(w.before(i)-1)
}

// exceedsVariable reports whether a column must be greater than something other than the clock or a fixed constant.
func (w words) exceedsVariable(i int, fixedText bool) bool {
	var other int
	switch before := w.before(i); {
	case w.text(i+1) == ">" && w.text(i+2) == "=":
		other = i + 3
	case w.text(i+1) == ">" && w.isInequality(i+1):
		other = i + 2
	case w.text(before) == "=" && w.text(before-1) == "<":
		other = before - 2
	case w.text(before) == "<":
		other = before - 1
	default:
		return false
	}
	for other > i && w.text(other) == "(" && w.text(other+1) != "SELECT" {
		other++
	}
	isClock := w.isOneOf(other, "NOW", "CURRENT_TIMESTAMP", "CURRENT_DATE", "LOCALTIMESTAMP", "CLOCK_TIMESTAMP", "DATE_TRUNC") ||
		other < i && w.text(other-2) == "NOW"
	isConstant := w.isNumber(other) || strings.HasPrefix(w.text(other), "'")
	return !isClock && (!fixedText || !isConstant)
}
