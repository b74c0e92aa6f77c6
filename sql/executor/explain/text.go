package explain

import (
	"fmt"
	"strings"

	"github.com/txdb/txdb/planner/plan"
)

func (r *Report) renderText(root *entry) string {
	lines := r.appendLines(nil, root, "", "")
	if r.Summary {
		lines = append(lines, fmt.Sprintf("Planning Time: %.3f ms", milliseconds(r.Planning)))
	}
	if r.Summary && r.Analyze {
		lines = append(lines, fmt.Sprintf("Execution Time: %.3f ms", milliseconds(r.Execution)))
	}
	return strings.Join(lines, "\n")
}

// appendLines adds the lines of an entry and of those below it.
func (r *Report) appendLines(lines []string, e *entry, indent, arrow string) []string {
	lines = append(lines, indent+arrow+e.kind+e.target+r.estimatesText(e.node)+r.measuresText(e.node))
	indent += strings.Repeat(" ", len(arrow)+2)
	for _, detail := range e.details {
		lines = append(lines, indent+detail.label+": "+detail.text)
	}
	for _, child := range e.children {
		childArrow := "->  "
		if child.node == nil && !child.step {
			childArrow = ""
		}
		lines = r.appendLines(lines, child, indent, childArrow)
	}
	return lines
}

func (r *Report) estimatesText(node plan.Node) string {
	if !r.Costs || node == nil {
		return ""
	}
	return fmt.Sprintf("  (cost=%.2f rows=%.0f)", node.Props().Cost, estimatedRows(node))
}

// measuresText gives what a node did in an average run, as PostgreSQL does.
func (r *Report) measuresText(node plan.Node) string {
	m := r.Measures[node]
	if m == nil {
		return ""
	}
	if m.Runs == 0 {
		return " (never executed)"
	}
	timing := ""
	if r.Timing {
		timing = fmt.Sprintf("time=%.3f ", milliseconds(m.Time)/float64(m.Runs))
	}
	return fmt.Sprintf(" (actual %srows=%.2f loops=%d)", timing, float64(m.Rows)/float64(m.Runs), m.Runs)
}
