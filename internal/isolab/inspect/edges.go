package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Edge says that From must come before To in a serial order, as is known from Moment on.
type Edge struct {
	From, To *play.Transaction
	Kind     string // ww, wr or rw
	Reason   string
	Moment   int
	// OnCycle says that it lies on a cycle of committed transactions.
	OnCycle bool
}

// probe repeats one of the spec's queries at every moment. A transaction that
// changes its answer has written what the query reads, be it a row or a
// predicate; and the answer that the session got tells which of those it saw.
type probe struct {
	sql     string
	readers []string    // the statements that return this query's answer
	changes [2][]change // by view
}

type change struct {
	answer string
	author *play.Transaction
	moment int
}

// harmless lists the words before a bracket that make a query safe to repeat.
var harmless = strings.Fields(`SELECT FROM WHERE AND OR NOT IN ON AS JOIN USING BY HAVING EXISTS ANY ALL WHEN THEN ELSE UNION VALUES
	COUNT SUM MIN MAX AVG BOOL_AND BOOL_OR COALESCE IFNULL NULLIF ABS LOWER UPPER CAST FILTER`)

func probesOf(s *spec.Spec) (probes []*probe) {
	add := func(sql, reader string) {
		i := slices.IndexFunc(probes, func(p *probe) bool { return p.sql == sql })
		if i < 0 {
			i, probes = len(probes), append(probes, &probe{sql: sql})
		}
		probes[i].readers = append(probes[i].readers, reader)
	}
	for _, session := range s.Sessions {
		cursor := ""
		for _, block := range session.Blocks() {
			for _, statement := range block.Statements {
				switch query := repeatable(statement); {
				case statement.Starts("DECLARE"):
					cursor = query
				case statement.Starts("FETCH") && cursor != "":
					add(cursor, statement.SQL)
				case statement.Starts("SELECT") && query != "":
					add(query, statement.SQL)
				}
			}
		}
	}
	return probes
}

// repeatable returns the statement's query without its locking clause, or "" if it may have effects.
func repeatable(s sqltext.Statement) string {
	start, end := s.Index("SELECT"), len(s.SQL)
	if start < 0 || s.Index("FROM") < 0 {
		return ""
	}
	for i := start + 1; i < len(s.Tokens); i++ {
		token, previous := s.Tokens[i], s.Tokens[i-1]
		if token.Text == "(" && previous.Kind != sqltext.Symbol && !slices.Contains(harmless, previous.Text) {
			return ""
		} else if token.Text == "FOR" || token.Text == "LOCK" {
			end = token.Offset
			break
		}
	}
	return s.SQL[s.Tokens[start].Offset:end]
}

func answerKey(r target.Result) string {
	rows := make([]string, len(r.Rows))
	for i, row := range r.Rows {
		rows[i] = row.Key()
	}
	slices.Sort(rows)
	return strings.Join(rows, "\x00")
}

func (p *probe) update(r target.Result, v view, author *play.Transaction, now int) {
	seen := p.changes[v]
	if answer := answerKey(r); len(r.Rows) <= MaxRows && (seen == nil || seen[len(seen)-1].answer != answer) {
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

func (in *inspector) deriveEdges(trace *play.Trace) {
	for _, table := range in.Tables {
		for _, row := range table.Rows {
			var previous *play.Transaction
			for _, v := range row.Versions {
				if v.Committed != Never {
					in.link(previous, v.Writer, "ww", v.Written, table.Name+" "+row.Key)
					previous = v.Writer
				}
			}
		}
	}
	for _, t := range trace.Transactions {
		for _, part := range t.Parts {
			for i, result := range part.Answers() {
				for _, p := range in.probes {
					if slices.Contains(p.readers, part.Statements[part.From+i].SQL) {
						in.linkRead(p, t, part.Action, answerKey(result))
					}
				}
			}
		}
	}
	slices.SortStableFunc(in.Edges, func(a, b Edge) int { return cmp.Compare(a.Moment, b.Moment) })
	for i, e := range in.Edges {
		in.Edges[i].OnCycle = e.From.Committed && in.reaches(e.To, e.From, map[*play.Transaction]bool{})
	}
}

func (in *inspector) linkRead(p *probe, reader *play.Transaction, read *play.Action, answer string) {
	seen, known := p.sources(answer, read.Finished)
	if !known {
		return
	}
	for _, writer := range seen {
		in.link(writer, reader, "wr", read.Finished, read.Name)
	}
	for _, c := range slices.Concat(p.changes[dirty], p.changes[committed]) {
		if w := c.author; w != nil && !slices.Contains(seen, w) && (w.Committed || w.Ended > read.Finished) {
			in.link(reader, w, "rw", max(read.Finished, c.moment), read.Name)
		}
	}
}

// reasons are given an edge's two ends and the row or step that it is about.
var reasons = map[string]string{
	"ww": "%[2]s overwrote what %[1]s wrote to %[3]s",
	"wr": "%[2]s saw at %[3]s what %[1]s wrote",
	"rw": "%[1]s did not see at %[3]s what %[2]s wrote",
}

// link adds an edge, or moves it to an earlier moment.
func (in *inspector) link(from, to *play.Transaction, kind string, moment int, about string) {
	if from == nil || to == nil || from == to {
		return
	}
	edge := Edge{from, to, kind, fmt.Sprintf(reasons[kind], from.Name, to.Name, about), moment, false}
	if i := slices.IndexFunc(in.Edges, func(e Edge) bool { return e.From == from && e.To == to && e.Kind == kind }); i < 0 {
		in.Edges = append(in.Edges, edge)
	} else if moment < in.Edges[i].Moment {
		in.Edges[i] = edge
	}
}

func (in *inspector) reaches(from, goal *play.Transaction, visited map[*play.Transaction]bool) bool {
	if from == goal || visited[from] || !from.Committed {
		return from == goal
	}
	visited[from] = true
	return slices.ContainsFunc(in.Edges, func(e Edge) bool { return e.From == from && in.reaches(e.To, goal, visited) })
}
