package inspect

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// probe repeats one of the run's queries at every moment. A transaction that
// changes the query's answer has written something that the query reads, be it a row or a
// predicate. The answer that a session got then tells which of those writes it saw.
type probe struct {
	sql     string
	readers []string    // the statements that return this query's answer
	changes [2][]change // by view
}

// change is a new answer of a probe, and the transaction that caused it.
type change struct {
	answer string
	author *play.Transaction
	moment int
}

// safeBeforeParenthesis lists the keywords and functions that may precede "(" in a query that is safe to repeat.
// Any other word there may be a function with side effects.
var safeBeforeParenthesis = strings.Fields(
	`SELECT FROM WHERE AND OR NOT IN ON AS JOIN USING BY HAVING EXISTS ANY ALL WHEN THEN ELSE UNION VALUES
	COUNT SUM MIN MAX AVG BOOL_AND BOOL_OR COALESCE IFNULL NULLIF ABS LOWER UPPER CAST FILTER
	SET_CONFIG GREATEST LEAST ROUND LENGTH EXTRACT DATE_TRUNC TO_CHAR STRING_AGG ARRAY_AGG ARRAY ROW OVER LATERAL BETWEEN`,
)

// probesOf returns a probe for each query that is safe to repeat. A session's statements must follow each other.
func probesOf(statements []sqltext.Statement) (probes []*probe) {
	add := func(sql, reader string) {
		i := slices.IndexFunc(probes, func(p *probe) bool { return p.sql == sql })
		if i < 0 {
			i = len(probes)
			probes = append(probes, &probe{sql: sql})
		}
		probes[i].readers = append(probes[i].readers, reader)
	}
	cursor := ""
	for _, statement := range statements {
		switch query := repeatableQuery(statement); {
		case statement.Starts("DECLARE"):
			cursor = query
		case statement.Starts("FETCH") && cursor != "":
			add(cursor, statement.SQL)
		case (statement.Starts("SELECT") || statement.Starts("TABLE")) && query != "":
			add(query, statement.SQL)
		}
	}
	return probes
}

// repeatableQuery returns the statement's query without its locking clause, or "" if it may have effects.
func repeatableQuery(s sqltext.Statement) string {
	if s.Starts("TABLE") && s.Index("FOR") < 0 {
		return s.SQL
	}
	start, end := s.Index("SELECT"), len(s.SQL)
	if start < 0 || s.Index("FROM") < 0 {
		return ""
	}
	for i := start + 1; i < len(s.Tokens); i++ {
		token, previous := s.Tokens[i], s.Tokens[i-1]
		if token.Text == "(" && previous.Kind != sqltext.Symbol && !slices.Contains(safeBeforeParenthesis, previous.Text) {
			return ""
		}
		if token.Text == "FOR" || token.Text == "LOCK" {
			end = token.Offset
			break
		}
	}
	return s.SQL[s.Tokens[start].Offset:end]
}

// answerKey returns a string that two results share only if they have the same rows, in any order.
func answerKey(r target.Result) string {
	rows := make([]string, len(r.Rows))
	for i, row := range r.Rows {
		rows[i] = row.Key()
	}
	slices.Sort(rows)
	return strings.Join(rows, "\x00")
}

func (p *probe) update(r target.Result, v view, author *play.Transaction, now int) {
	if len(r.Rows) > MaxRows {
		return
	}
	seen := p.changes[v]
	answer := answerKey(r)
	if seen == nil || seen[len(seen)-1].answer != answer {
		p.changes[v] = append(seen, change{answer, author, now})
	}
}

// sources returns the writers whose changes an answer given at a moment shows. It
// reports false if the answer matches no state, as when it mixes a snapshot with own writes.
func (p *probe) sources(answer string, moment int) (seen []*play.Transaction, known bool) {
	for _, v := range []view{committed, dirty} {
		for _, match := range slices.Backward(p.changes[v]) {
			if match.moment > moment || match.answer != answer {
				continue
			}
			for _, c := range p.changes[committed] {
				if c.moment <= match.moment {
					seen = append(seen, c.author)
				}
			}
			return append(seen, match.author), true
		}
	}
	return nil, false
}
