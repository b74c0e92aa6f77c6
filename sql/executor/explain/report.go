// Package explain renders plans for EXPLAIN.
//
// The caller reads the statement's options with ParseOptions, fills in a Report and calls Render. Render first
// turns the plan into a tree of entries that bear PostgreSQL's node names, and then prints that as text or JSON.
package explain

import (
	"math"
	"time"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/operator"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Report is a plan and, after EXPLAIN ANALYZE, what it did.
type Report struct {
	Options
	bind.Context
	DB                  *txn.DB
	Plan                *plan.Statement
	Params              []types.Value
	Measures            map[plan.Node]*operator.Measure
	Planning, Execution time.Duration
}

// entry is one node as EXPLAIN shows it: a line such as "Index Scan using t_pkey on t", its details and its inputs.
type entry struct {
	node     plan.Node // whose estimates and measures it shows; nil for a heading such as "SubPlan 1"
	kind     string    // "Index Scan"
	target   string    // " using t_pkey on t"
	details  []detail
	children []*entry
	// step marks a part of a search, which has no node. index is the one that it reads, if any.
	step  bool
	index string
}

// detail is a line under an entry, such as "Filter: (a > 1)".
type detail struct{ label, text string }

// add appends a detail, unless its text is empty.
func (e *entry) add(label, text string) {
	if text != "" {
		e.details = append(e.details, detail{label, text})
	}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// Render returns the report's text.
func (r *Report) Render() (string, error) {
	root := newDescriber(r).statement()
	if r.JSON {
		return r.renderJSON(root)
	}
	return r.renderText(root), nil
}

// estimatedRows rounds an estimate up, but not for a tiny excess such as a rounding error.
func estimatedRows(node plan.Node) float64 { return math.Ceil(node.Props().Rows - 0.01) }
