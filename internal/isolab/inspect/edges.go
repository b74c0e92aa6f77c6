package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/play"
)

// Edge says that From must come before To in a serial order, as is known from Moment on.
type Edge struct {
	From, To *play.Transaction
	Kind     string // ww, wr or rw
	Reason   string
	Moment   int
	// Reads has the actions whose answers show it, unless it is ww.
	Reads []*play.Action
	// OnCycle says that it lies on a cycle of transactions that count.
	OnCycle bool
}

// Finish finds the dependencies among the transactions, once the run is over, and returns all that was seen.
func (in *Inspector) Finish(trace *play.Trace) *Record {
	in.linkOverwrites()
	for _, t := range trace.Transactions {
		in.linkReads(t)
	}
	slices.SortStableFunc(in.Edges, func(a, b Edge) int { return cmp.Compare(a.Moment, b.Moment) })
	in.markCycles(func(t *play.Transaction) any { return t })
	if !in.HasCycle() {
		in.markCycles(sessionOf)
		in.CycleOfSessions = in.HasCycle()
	}
	return in.Record
}

// HasCycle reports whether an edge is OnCycle.
func (r *Record) HasCycle() bool {
	return slices.ContainsFunc(r.Edges, func(e Edge) bool { return e.OnCycle })
}

// HasCycleThrough reports whether the answer of the action with a name shows an edge on a cycle among the sessions.
func (r *Record) HasCycleThrough(name string) bool {
	return slices.ContainsFunc(r.Edges, func(e Edge) bool {
		return slices.ContainsFunc(e.Reads, func(a *play.Action) bool { return a.Name == name }) && r.closesCycle(e, sessionOf)
	})
}

// nodeFunc gives the node of the graph that a transaction belongs to.
type nodeFunc func(*play.Transaction) any

func sessionOf(t *play.Transaction) any { return t.Session }

func (r *Record) markCycles(node nodeFunc) {
	for i, e := range r.Edges {
		r.Edges[i].OnCycle = r.closesCycle(e, node)
	}
}

// closesCycle reports whether the edges among the transactions that count lead back from an edge's end to its start.
func (r *Record) closesCycle(edge Edge, node nodeFunc) bool {
	counts := func(e Edge) bool { return e.From.Counts() && e.To.Counts() && node(e.From) != node(e.To) }
	reached := []any{node(edge.To)}
	for i := 0; i < len(reached); i++ {
		for _, e := range r.Edges {
			if counts(e) && node(e.From) == reached[i] && !slices.Contains(reached, node(e.To)) {
				reached = append(reached, node(e.To))
			}
		}
	}
	return counts(edge) && slices.Contains(reached, node(edge.From))
}

// linkOverwrites adds a ww edge between the writers of consecutive committed versions of a row.
func (in *Inspector) linkOverwrites() {
	for _, table := range in.Tables {
		for _, row := range table.Rows {
			var previous *play.Transaction
			for _, v := range row.Versions {
				if v.Committed != Never {
					in.link(previous, v.Writer, "ww", v.Written, table.Name+" "+row.Key, nil)
					previous = v.Writer
				}
			}
		}
	}
}

// linkReads adds the edges for each of a transaction's queries that has a probe.
func (in *Inspector) linkReads(t *play.Transaction) {
	for _, part := range t.Parts {
		for i, result := range part.Answers() {
			for _, p := range in.probes {
				if slices.Contains(p.readers, part.Sent.Statements[part.From+i].SQL) {
					in.linkRead(p, t, part.Action, answerKey(result))
				}
			}
		}
	}
}

// linkRead adds a wr edge from each writer whose change a read saw, and an rw edge to each whose change it missed.
func (in *Inspector) linkRead(p *probe, reader *play.Transaction, read *play.Action, answer string) {
	seen, known := p.sources(answer, read.Finished)
	if !known {
		return
	}
	for _, writer := range seen {
		in.link(writer, reader, "wr", read.Finished, read.Name, read)
	}
	for _, c := range slices.Concat(p.changes[dirty], p.changes[committed]) {
		if w := c.author; w != nil && !slices.Contains(seen, w) && (w.Committed || w.Ended > read.Finished) {
			in.link(reader, w, "rw", max(read.Finished, c.moment), read.Name, read)
		}
	}
}

// reasons holds the explanation of each kind of edge. The arguments are the edge's two ends, and the row or step that it is about.
var reasons = map[string]string{
	"ww": "%[2]s overwrote what %[1]s wrote to %[3]s",
	"wr": "%[2]s saw at %[3]s what %[1]s wrote",
	"rw": "%[1]s did not see at %[3]s what %[2]s wrote",
}

// link adds an edge, or moves it to an earlier moment. read is the action that shows it, or nil.
func (in *Inspector) link(from, to *play.Transaction, kind string, moment int, about string, read *play.Action) {
	if from == nil || to == nil || from == to {
		return
	}
	i := slices.IndexFunc(in.Edges, func(e Edge) bool { return e.From == from && e.To == to && e.Kind == kind })
	if i < 0 {
		i = len(in.Edges)
		in.Edges = append(in.Edges, Edge{From: from, To: to, Kind: kind, Moment: Never})
	}
	edge := &in.Edges[i]
	if moment < edge.Moment {
		edge.Moment = moment
		edge.Reason = fmt.Sprintf(reasons[kind], from.Name, to.Name, about)
	}
	if read != nil {
		edge.Reads = append(edge.Reads, read)
	}
}
