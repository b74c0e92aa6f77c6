// Package explain renders plans for EXPLAIN, as text or JSON.
package explain

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/executor/operator"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Options are those of EXPLAIN that change what is done or shown.
type Options struct {
	Analyze, Costs, Timing, Summary, JSON bool
}

// ParseOptions reads EXPLAIN's options.
func ParseOptions(nodes []*pg.Node) (Options, error) {
	o := Options{Costs: true, Timing: true}
	var summary, unused bool
	// The last few ask for detail of kinds that txdb does not have.
	flags := map[string]*bool{
		"analyze": &o.Analyze, "costs": &o.Costs, "timing": &o.Timing, "summary": &o.Summary,
		"verbose": &unused, "buffers": &unused, "settings": &unused, "wal": &unused, "memory": &unused,
	}
	for _, node := range nodes {
		option := node.GetDefElem()
		text := option.Arg.GetString_().GetSval()
		if option.Arg == nil {
			text = "true"
		} else if n := option.Arg.GetInteger(); n != nil {
			text = fmt.Sprint(n.Ival)
		}
		flag := flags[option.Defname]
		switch {
		case option.Defname == "format" && (text == "text" || text == "json"):
			o.JSON = text == "json"
		case option.Defname == "format" || option.Defname == "generic_plan" || option.Defname == "serialize":
			return o, pgerr.Unsupported("EXPLAIN option %s %s", option.Defname, text)
		case flag == nil:
			return o, pgerr.New(pgerr.SyntaxError, `unrecognized EXPLAIN option "%s"`, option.Defname).At(option.Location)
		default:
			v, err := types.Bool.Parse(types.DefaultStyle(), text)
			if err != nil {
				return o, pgerr.New(pgerr.SyntaxError, "%s requires a Boolean value", option.Defname)
			}
			*flag, summary = v.Bool(), summary || flag == &o.Summary
		}
	}
	if !summary {
		o.Summary = o.Analyze
	}
	return o, nil
}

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

// entry is one line of a plan, with its details and what is below it.
type entry struct {
	node     plan.Node // whose figures it shows; nil for a heading
	kind, on string
	details  [][2]string
	children []*entry
}

func (e *entry) add(label, text string) {
	if text != "" {
		e.details = append(e.details, [2]string{label, text})
	}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// Render returns the report's text.
func (r *Report) Render() (string, error) {
	root := newDescriber(r).statement()
	if r.JSON {
		top := map[string]any{"Plan": r.object(root)}
		if r.Summary {
			top["Planning Time"] = milliseconds(r.Planning)
		}
		if r.Summary && r.Analyze {
			top["Execution Time"] = milliseconds(r.Execution)
		}
		text, err := json.MarshalIndent([]any{top}, "", "  ")
		return string(text), err
	}
	lines := r.lines(nil, root, "", "")
	if r.Summary {
		lines = append(lines, fmt.Sprintf("Planning Time: %.3f ms", milliseconds(r.Planning)))
	}
	if r.Summary && r.Analyze {
		lines = append(lines, fmt.Sprintf("Execution Time: %.3f ms", milliseconds(r.Execution)))
	}
	return strings.Join(lines, "\n"), nil
}

func estimatedRows(node plan.Node) float64 { return math.Ceil(node.Props().Rows - 0.01) }

func (r *Report) lines(lines []string, e *entry, indent, arrow string) []string {
	line := indent + arrow + e.kind + e.on
	if r.Costs && e.node != nil {
		line += fmt.Sprintf("  (cost=%.2f rows=%.0f)", e.node.Props().Cost, estimatedRows(e.node))
	}
	if m := r.Measures[e.node]; m != nil && m.Runs == 0 {
		line += " (never executed)"
	} else if m != nil {
		line += " (actual "
		if r.Timing {
			line += fmt.Sprintf("time=%.3f ", milliseconds(m.Time)/float64(m.Runs))
		}
		line += fmt.Sprintf("rows=%.2f loops=%d)", float64(m.Rows)/float64(m.Runs), m.Runs)
	}
	lines, indent = append(lines, line), indent+strings.Repeat(" ", len(arrow)+2)
	for _, detail := range e.details {
		lines = append(lines, indent+detail[0]+": "+detail[1])
	}
	for _, child := range e.children {
		arrow = "->  "
		if child.node == nil {
			arrow = ""
		}
		lines = r.lines(lines, child, indent, arrow)
	}
	return lines
}

func (r *Report) object(e *entry) map[string]any {
	object := map[string]any{"Node Type": e.kind}
	if scan, ok := e.node.(*plan.Scan); ok {
		object["Relation Name"], object["Alias"] = scan.Table.Name, scan.Table.Alias
		if e.kind != seqScan && scan.Index != nil {
			object["Index Name"] = scan.Index.Name
		}
	}
	if r.Costs && e.node != nil {
		object["Total Cost"], object["Plan Rows"] = e.node.Props().Cost, estimatedRows(e.node)
	}
	if m := r.Measures[e.node]; m != nil {
		runs := float64(max(m.Runs, 1))
		object["Actual Rows"], object["Actual Loops"] = float64(m.Rows)/runs, m.Runs
		if r.Timing {
			object["Actual Total Time"] = milliseconds(m.Time) / runs
		}
	}
	for _, detail := range e.details {
		object[detail[0]] = detail[1]
	}
	var plans []any
	for _, child := range e.children {
		plans = append(plans, r.object(child))
	}
	if plans != nil {
		object["Plans"] = plans
	}
	return object
}
