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
	// OnCycle says that it lies on a cycle of committed transactions.
	OnCycle bool
}

// deriveEdges finds the dependencies among the transactions, once the run is over.
func (in *inspector) deriveEdges(trace *play.Trace) {
	in.linkOverwrites()
	for _, t := range trace.Transactions {
		in.linkReads(t)
	}
	slices.SortStableFunc(in.Edges, func(a, b Edge) int { return cmp.Compare(a.Moment, b.Moment) })
	for i, e := range in.Edges {
		in.Edges[i].OnCycle = e.From.Committed && in.reaches(e.To, e.From, map[*play.Transaction]bool{})
	}
}

// linkOverwrites adds a ww edge between the writers of consecutive committed versions of a row.
func (in *inspector) linkOverwrites() {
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
}

// linkReads adds the edges for each of a transaction's queries that has a probe.
func (in *inspector) linkReads(t *play.Transaction) {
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

// linkRead adds a wr edge from each writer whose change a read saw, and an rw edge to each whose change it missed.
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

// reasons holds the explanation of each kind of edge. The arguments are the edge's two ends, and the row or step that it is about.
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
	edge := Edge{From: from, To: to, Kind: kind, Reason: fmt.Sprintf(reasons[kind], from.Name, to.Name, about), Moment: moment}
	if i := slices.IndexFunc(in.Edges, func(e Edge) bool { return e.From == from && e.To == to && e.Kind == kind }); i < 0 {
		in.Edges = append(in.Edges, edge)
	} else if moment < in.Edges[i].Moment {
		in.Edges[i] = edge
	}
}

// reaches reports whether edges lead from one transaction to another through committed ones.
func (in *inspector) reaches(from, goal *play.Transaction, visited map[*play.Transaction]bool) bool {
	if from == goal || visited[from] || !from.Committed {
		return from == goal
	}
	visited[from] = true
	return slices.ContainsFunc(in.Edges, func(e Edge) bool { return e.From == from && in.reaches(e.To, goal, visited) })
}
