package matrix

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

//go:embed scenarios
var files embed.FS

// Scenario is a spec with one permutation, whose comments say how to tell that
// the anomaly has occurred.
type Scenario struct {
	*spec.Spec
	Story   string // the comments without a label
	Meaning string // "Then:", what went wrong
	// Witness is from "Occurs if:". The anomaly has occurred if all of its conditions hold.
	Witness []Condition
}

// Condition says what a step returns, or what a table ends up with. It is written "subject = summary".
type Condition struct {
	Subject string // the name of a step or a table
	Summary string // as play.Summary gives it
}

func (v Variant) read(dialect sqltext.Dialect) (*spec.Spec, error) {
	path := fmt.Sprintf("scenarios/%s/%s.spec", dialect, v.Name)
	data, err := files.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return spec.Parse(path, data, dialect)
}

// Load reads a variant's spec in a dialect. The comments of PostgreSQL's file
// serve for every dialect, so all are judged alike.
func (v Variant) Load(dialect sqltext.Dialect) (*Scenario, error) {
	described, err := v.read(sqltext.Postgres)
	if err != nil {
		return nil, err
	}
	s := &Scenario{}
	s.Spec, err = v.read(dialect)
	if err != nil {
		return nil, err
	}
	story, rest, _ := strings.Cut(strings.Join(described.Comments, " "), "Occurs if:")
	witness, meaning, _ := strings.Cut(rest, "Then:")
	s.Story = strings.TrimSpace(story)
	s.Meaning = strings.TrimSpace(meaning)
	for condition := range strings.SplitSeq(witness, ";") {
		subject, summary, _ := strings.Cut(condition, "=")
		s.Witness = append(s.Witness, Condition{strings.TrimSpace(subject), strings.TrimSpace(summary)})
	}
	return s, nil
}

// judge sets the play's result. The anomaly has occurred unless a condition of the witness fails.
// The first condition that fails decides what prevented it.
func (p *Play) judge() {
	trace := p.Trace
	for _, event := range trace.Events {
		if a := event.Action; event.Kind != play.Waits {
			answer := "an error"
			if a.Error == nil {
				answer = play.Summary(a.Results[len(a.Results)-1])
			}
			if p.refutes(a.Name, "returned", answer, event.Moment) {
				return
			}
		}
	}
	for _, table := range trace.Tables {
		if p.refutes(table.Name, "ended up with", play.Summary(table.Result), trace.Moments()) {
			return
		}
	}
	p.Result = Occurs
	p.Explanation = p.Scenario.Meaning
}

// refutes reports whether a step's answer or a table's contents contradict the witness. If so, it marks the
// play as prevented, by an abort or else a wait up to that moment, or by a snapshot if there was neither.
func (p *Play) refutes(subject, verb, actual string, moment int) bool {
	i := slices.IndexFunc(p.Scenario.Witness, func(c Condition) bool { return c.Subject == subject })
	if i < 0 || p.Scenario.Witness[i].Summary == actual {
		return false
	}
	p.Result = Prevented
	instead := fmt.Sprintf("%s %s %s and not %s", subject, verb, actual, p.Scenario.Witness[i].Summary)
	var wait *play.Action
	for _, e := range p.Trace.Events {
		switch a := e.Action; {
		case e.Moment > moment:
		case e.Kind == play.Waits:
			wait = a
		case a.Error != nil:
			p.By = ByAbort
			p.Explanation = fmt.Sprintf("An abort stopped it: %s, and can be retried.", p.Trace.DescribeFailure(a))
			return true
		}
	}
	if wait != nil {
		p.By = ByWait
		p.Explanation = fmt.Sprintf("A lock stopped it: %s, so %s.", p.Trace.DescribeWait(wait), instead)
	} else {
		p.By = BySnapshot
		p.Explanation = fmt.Sprintf("A snapshot stopped it, without a wait: %s.", instead)
	}
	return true
}
