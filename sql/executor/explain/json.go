package explain

import (
	"encoding/json"

	"github.com/txdb/txdb/planner/plan"
)

func (r *Report) renderJSON(root *entry) (string, error) {
	top := map[string]any{"Plan": r.jsonObject(root)}
	if r.Summary {
		top["Planning Time"] = milliseconds(r.Planning)
	}
	if r.Summary && r.Analyze {
		top["Execution Time"] = milliseconds(r.Execution)
	}
	text, err := json.MarshalIndent([]any{top}, "", "  ")
	return string(text), err
}

// jsonObject describes an entry and those below it, under PostgreSQL's keys.
func (r *Report) jsonObject(e *entry) map[string]any {
	object := map[string]any{"Node Type": e.kind}
	if scan, ok := e.node.(*plan.Scan); ok {
		object["Relation Name"] = scan.Table.Name
		object["Alias"] = scan.Table.Alias
		if e.kind != seqScan && scan.Index != nil {
			object["Index Name"] = scan.Index.Name
		}
	}
	if e.index != "" {
		object["Index Name"] = e.index
	}
	if r.Costs && e.node != nil {
		object["Total Cost"] = e.node.Props().Cost
		object["Plan Rows"] = estimatedRows(e.node)
	}
	if m := r.Measures[e.node]; m != nil {
		runs := float64(max(m.Runs, 1))
		object["Actual Rows"] = float64(m.Rows) / runs
		object["Actual Loops"] = m.Runs
		if r.Timing {
			object["Actual Total Time"] = milliseconds(m.Time) / runs
		}
	}
	for _, detail := range e.details {
		object[detail.label] = detail.text
	}
	var plans []any
	for _, child := range e.children {
		plans = append(plans, r.jsonObject(child))
	}
	if plans != nil {
		object["Plans"] = plans
	}
	return object
}
