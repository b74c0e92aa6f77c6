package parser

import (
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/txdb/txdb/sql/types"
)

// ParseUnverified parses a definition that an earlier version stored as pg_query's deparser wrote it,
// without checking that the text parses back to the same tree. That deparser drops some quotes and
// brackets, which are put back here. docs/sql.md lists the cases that cannot be repaired.
//
// The repairs rely on the deparser's style: it writes keywords in capitals, quotes other
// names that have capitals, and puts spaces around operators but not within an operand.
func ParseUnverified(sql string, isQuery bool) (*pg.Node, error) {
	sql = quoteRawNames(sql)
	sql = restoreCharCasts(sql, isQuery)
	sql = restoreCycleMarks(sql)
	sql = bracketSubscripted(sql)
	tree, err := ParseStored(sql, isQuery)
	if err == nil {
		regroupJSONTests(tree.ProtoReflect())
	}
	return tree, err
}

// edit replaces sql[start:end].
type edit struct {
	start, end int
	text       string
}

// applyEdits makes edits that do not overlap. Insertions at the same offset keep their order.
func applyEdits(sql string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(sql[done:e.start])
		out.WriteString(e.text)
		done = e.end
	}
	return out.String() + sql[done:]
}

// windowNames returns what may be the names that WINDOW clauses define, the
// longest first. It searches the bytes, as a quote in a name would mislead the lexer.
func windowNames(sql string) (names []string) {
	const defined = " AS ("
	rest := sql
	for {
		var more bool
		_, rest, more = strings.Cut(rest, " WINDOW ")
		if !more {
			break
		}
		for list := rest; more; { // name AS (...), name AS (...)
			end := strings.Index(list[:min(len(list), types.MaxNameLength+len(defined))], defined)
			if end <= 0 {
				break
			}
			names = append(names, list[:end])
			list, more = strings.CutPrefix(afterClosingBracket(list[end+len(defined):]), ", ")
		}
	}
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) })
	return names
}

// afterClosingBracket returns what follows the bracket that closes one opened before sql.
func afterClosingBracket(sql string) string {
	l := lexer{sql: sql}
	for open := 1; open > 0 && l.next() != tokenEnd; {
		if l.is("(") {
			open++
		} else if l.is(")") {
			open--
		}
	}
	return sql[l.end:]
}

// joinAlias matches the columns of a join's USING, and an alias up to what can follow a join.
var joinAlias = regexp.MustCompile(`^USING \((?:"[^"]*"|[^")])*\) AS (.+?)(?:$|[,)]|` +
	` (?:JOIN|LEFT JOIN|RIGHT JOIN|FULL JOIN|CROSS JOIN|NATURAL|` +
	`WHERE|GROUP BY|HAVING|WINDOW|UNION|INTERSECT|EXCEPT|ORDER BY|LIMIT|OFFSET|FETCH FIRST|FOR) )`)

// quoteRawNames quotes the names that were written bare: those of windows, and the alias of a join's USING.
func quoteRawNames(sql string) string {
	windows := windowNames(sql)
	var edits []edit
	l := lexer{sql: sql}
	quote := func(start, end int) {
		edits = append(edits, edit{start, end, types.QuoteIdent(sql[start:end])})
		l.end = end
	}
	quoteWindow := func(followedBy string) {
		for _, name := range windows {
			if strings.HasPrefix(sql[l.end:], " "+name+followedBy) {
				quote(l.end+1, l.end+1+len(name))
				return
			}
		}
	}
	for l.next() != tokenEnd {
		switch l.text() {
		case "OVER":
			quoteWindow("")
		case "WINDOW", ",":
			quoteWindow(" AS (")
		case "USING":
			if match := joinAlias.FindStringSubmatchIndex(sql[l.start:]); match != nil {
				quote(l.start+match[2], l.start+match[3])
			}
		}
	}
	return applyEdits(sql, edits)
}

// restoreCharCasts repairs casts to pg_catalog.bpchar, which the deparser wrote in two wrong ways:
//
//   - A cast of a constant became "char 1", which is valid syntax only for a string.
//   - Any other became ::char, which cuts the value to one character. This is repaired only
//     in a query, since an index on such an expression holds keys that were computed that way.
func restoreCharCasts(sql string, isQuery bool) string {
	var edits []edit
	l := lexer{sql: sql}
	for l.next() != tokenEnd {
		if l.text() != "char" {
			continue
		}
		constant := l
		kind := constant.next()
		switch {
		case kind == tokenNumber || constant.is("null") || constant.is("true") || constant.is("false"):
			edits = append(edits, edit{l.start, constant.end, constant.text() + "::pg_catalog.bpchar"})
		case isQuery && strings.HasSuffix(sql[:l.start], "::") && !constant.is("("):
			edits = append(edits, edit{l.start, l.end, "pg_catalog.bpchar"})
		}
	}
	return applyEdits(sql, edits)
}

// cycleMark matches a value of a CYCLE clause that was written as a cast, which the grammar does not take there.
var cycleMark = regexp.MustCompile(`^(?:TO|DEFAULT) (E?'(?:[^']|'')*')::(.+?) (?:DEFAULT|USING) `)

// restoreCycleMarks turns 'x'::type in a CYCLE clause back into type 'x'.
func restoreCycleMarks(sql string) string {
	var edits []edit
	l := lexer{sql: sql}
	inCycle := false // between CYCLE and its USING
	for l.next() != tokenEnd {
		inCycle = l.text() == "CYCLE" || inCycle && l.text() != "USING"
		if !inCycle {
			continue
		}
		rest := sql[l.start:]
		if match := cycleMark.FindStringSubmatchIndex(rest); match != nil {
			value, typeName := rest[match[2]:match[3]], rest[match[4]:match[5]]
			edits = append(edits, edit{l.start + match[2], l.start + match[5], typeName + " " + value})
		}
	}
	return applyEdits(sql, edits)
}

// unbracketedKeywords are the first words of the operands that were written without brackets before a subscript or a field.
var unbracketedKeywords = []string{
	"CASE", "COALESCE", "GREATEST", "LEAST", "JSON_OBJECT", "JSON_ARRAY",
	"current_user", "current_role", "session_user", "user", "current_catalog", "current_schema",
}

// bracketSubscripted turns COALESCE(a, b)[1] and its relatives into (COALESCE(a, b))[1].
func bracketSubscripted(sql string) string {
	// operand is the run of tokens being read, at one level of brackets.
	type operand struct {
		start         int
		needsBrackets bool
	}
	var edits []edit
	stack := []operand{{}}
	l := lexer{sql: sql}
	previous, previousEnd := "", -1
	for l.next() != tokenEnd {
		text := l.text()
		current := &stack[len(stack)-1]
		startsOperand := l.start > previousEnd || previous == "(" || previous == "[" || previous == ":"
		isSubscriptOrField := text == "[" || text == "." && previous != "pg_catalog"
		switch {
		case text == ")" || text == "]" || text == "END":
			stack = stack[:max(1, len(stack)-1)]
		case text == "COLLATE" || previous == "COLLATE":
			current.needsBrackets = true
		case startsOperand:
			*current = operand{l.start, slices.Contains(unbracketedKeywords, text) || strings.HasPrefix(sql[l.start:], "ARRAY(")}
		case text == "::":
			current.needsBrackets = false
		case isSubscriptOrField && current.needsBrackets:
			edits = append(edits, edit{current.start, current.start, "("}, edit{l.start, l.start, ")"})
			current.needsBrackets = false
		}
		if text == "(" || text == "[" || text == "CASE" {
			stack = append(stack, operand{start: l.end})
		}
		previous, previousEnd = text, l.end
	}
	return applyEdits(sql, edits)
}

var comparisons = []string{"=", "<>", "<", "<=", ">", ">="}

// regroupJSONTests turns (a = b) IS JSON, which no definition can hold since a
// boolean cannot be tested so, back into a = (b IS JSON).
func regroupJSONTests(message protoreflect.Message) {
	for field, value := range message.Range {
		if field.Message() != nil && field.IsList() {
			for i := range value.List().Len() {
				regroupJSONTests(value.List().Get(i).Message())
			}
		} else if field.Message() != nil {
			regroupJSONTests(value.Message())
		}
	}
	node, _ := message.Interface().(*pg.Node)
	test := node.GetJsonIsPredicate()
	comparison := test.GetExpr().GetAExpr()
	if comparison.GetKind() == pg.A_Expr_Kind_AEXPR_OP && slices.Contains(comparisons, lastPart(comparison.Name)) {
		test.Expr = comparison.Rexpr
		comparison.Rexpr = &pg.Node{Node: node.Node}
		node.Node = &pg.Node_AExpr{AExpr: comparison}
	}
}
