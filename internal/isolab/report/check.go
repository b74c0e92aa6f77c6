package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/adya"
	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/level"
)

// Checked is the result of checking a history, and the level that it is held to.
type Checked struct {
	*adya.Result
	Level level.Level
	// EffectiveLevel is the level whose guarantees apply. It differs where a server gives REPEATABLE READ another meaning.
	EffectiveLevel level.Level
}

// Check reports on a history from a file.
func Check(c Checked) *Report {
	r := &Report{title: fmt.Sprintf("%s, checked as %s", c.History.Path, c.Level), data: object{{"history", c.History.Path}}}
	r.addFindings(c)
	return r
}

// Stress reports on the history of a random load.
func Stress(source Source, c Checked, clients int, seed uint64) *Report {
	title := fmt.Sprintf("Stress test of %s on %s, with %s and seed %d", c.Level, source.Server, counted(clients, "client"), seed)
	r := &Report{title: title}
	r.data = object{{"server", source.Server}, {"clients", clients}, {"seed", seed}}
	r.addFindings(c)
	return r
}

// addFindings adds the counts, the verdict and an example of each anomaly.
func (r *Report) addFindings(c Checked) {
	committed, aborted, unknown := c.Outcomes[history.Committed], c.Outcomes[history.Aborted], c.Outcomes[history.Unknown]
	r.add(paragraph(fmt.Sprintf("%s: %s committed, %s aborted, %s with an unknown outcome.",
		counted(len(c.History.Txns), "transaction"), number(committed), number(aborted), number(unknown))))
	if c.EffectiveLevel != c.Level {
		r.add(paragraph(fmt.Sprintf("On this server %s means %s, so that is what it is held to.", c.Level, c.EffectiveLevel)))
	}
	summary := table{Head: []string{"Anomaly", "At this level", "Meaning"}}
	var details []block
	var anomalies object
	found, forbidden := []string{}, []string{}
	for _, a := range c.Anomalies {
		status := "allowed"
		found = append(found, a.Name)
		if a.ForbiddenBy(c.EffectiveLevel) {
			status = "FORBIDDEN"
			forbidden = append(forbidden, a.Name)
		}
		summary.Rows = append(summary.Rows, []string{a.Name, status, a.Meaning})
		anomalies.set(a.Name, anomalyData(c, a))
		details = append(details, anomalyBlocks(c.History, a, status)...)
	}
	satisfied := slices.DeleteFunc(slices.Clone(level.OfHistories), func(l level.Level) bool {
		return !c.Satisfies(l) || adya.MissingOrder(c.History, l) != ""
	})
	switch {
	case len(found) == 0:
		r.add(verdict("Valid: no anomaly was found."))
	case len(forbidden) == 0:
		r.add(summary, verdict(fmt.Sprintf("Valid: %s allows all that was found.", c.Level)))
	default:
		r.add(summary, verdict(fmt.Sprintf("INVALID: %s forbids %s.", c.Level, strings.Join(forbidden, ", "))))
	}
	if len(found) > 0 && len(satisfied) > 0 {
		r.add(paragraph("The history is possible at " + level.Join(satisfied) + "."))
	}
	if c.History.Registers && len(forbidden) == 0 {
		r.add(paragraph("Registers do not show the order of all their writes, so an anomaly can go unseen."))
	}
	r.add(details...)
	r.data = append(r.data, object{
		{"level", c.Level}, {"checked_as", c.EffectiveLevel}, {"valid", len(forbidden) == 0},
		{"transactions", len(c.History.Txns)}, {"committed", committed}, {"aborted", aborted}, {"unknown", unknown},
		{"anomaly_types", found}, {"forbidden", forbidden}, {"possible_at", satisfied}, {"anomalies", anomalies},
	}...)
}

func anomalyBlocks(h *history.History, a *adya.Anomaly, status string) []block {
	const shownTxns = 30
	var lead string
	switch {
	case a.Count > 0:
		lead = fmt.Sprintf("The first of %s:", counted(a.Count, "case"))
	case a.Shortest:
		lead = fmt.Sprintf("A shortest cycle, of %d transactions:", len(a.Txns))
	default:
		lead = fmt.Sprintf("The shortest cycle found in a bounded search, of %s transactions:", number(len(a.Txns)))
	}
	blocks := []block{heading(fmt.Sprintf("%s (%s)", a.Name, strings.ToLower(status))), paragraph(lead)}
	txns := table{Head: []string{"Transaction", "Operations"}}
	explanation := a.Explanation
	for _, t := range a.Txns[:min(shownTxns, len(a.Txns))] {
		name := t.Name()
		if t.Line > 0 {
			name += fmt.Sprintf(", line %d", t.Line)
		}
		txns.Rows = append(txns.Rows, []string{name, h.FormatOps(t)})
	}
	if len(a.Txns) > shownTxns {
		explanation = append(slices.Clip(explanation[:shownTxns]), "And so on; --format json has the whole cycle.")
	} else if a.Links != nil {
		blocks = append(blocks, cycle{a})
	}
	return append(blocks, txns, bullets(explanation))
}

// cycle is a cycle of a history's transactions.
type cycle struct{ *adya.Anomaly }

func (c cycle) text(w *textWriter) {
	var chain strings.Builder
	for i, t := range c.Txns {
		fmt.Fprintf(&chain, "%s -%s-> ", t.Name(), c.Links[i])
	}
	w.wrapped("    ", chain.String()+c.Txns[0].Name())
}

func anomalyData(c Checked, a *adya.Anomaly) object {
	var txns []object
	for i, t := range a.Txns {
		txn := object{{"index", t.Index}, {"operations", c.History.FormatOps(t)}}
		txn.setIf(t.Line > 0, "line", t.Line)
		if a.Links != nil {
			txn.set("edge_to_next", a.Links[i])
		}
		txns = append(txns, txn)
	}
	data := object{{"forbidden", a.ForbiddenBy(c.EffectiveLevel)}, {"meaning", a.Meaning}}
	if a.Links == nil {
		data = append(data, object{{"count", a.Count}, {"transactions", txns}}...)
	} else {
		data = append(data, object{{"shortest", a.Shortest}, {"cycle", txns}}...)
	}
	return append(data, field{"explanation", a.Explanation})
}
