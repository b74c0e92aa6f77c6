// Package outcome compares what a run shows with what a serial run shows. Make a Reference from the serial run,
// call Calibrate with repeats of it, and then Compare. It is internal to txdb.
//
// Values from sequences, clocks and random numbers are volatile: they differ between any two runs. The repeats show which
// words of which columns those are. Then they are compared as far as they can be:
//
//   - Ids from a sequence, and values too long to come up twice, are labels. The runs must agree up to a renaming.
//   - A time must be about as far from the start of its run.
//   - Anything else is left out, and Compare says so.
package outcome

import (
	"slices"
	"time"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Observation is something that a run shows: a statement's answer, a program's output, or a table at the end.
// Its rows are compared in any order.
type Observation struct {
	// Position is that of its transaction in the serial order. It is past the last for a table.
	Position int
	Subject  string // such as "r2 returns" or "accounts ends up with"
	target.Result
	// Action is the one that it is the answer to, if any.
	Action *play.Action
}

// Outcome is all that a run shows.
type Outcome struct {
	Observations   []Observation
	Started, Ended time.Time
	// Encore counts the last observations, which come from running the pollers once more.
	// Their labels are not compared: which row has the highest id does not matter if none was skipped.
	Encore int
}

// AddTables adds a final state. The prefix goes before each subject.
func (o *Outcome) AddTables(position int, prefix string, tables []target.Table) {
	for _, table := range tables {
		o.Observations = append(o.Observations,
			Observation{Position: position, Subject: prefix + table.Name + " ends up with", Result: table.Result})
	}
}

// Difference is the first thing in which a run differs from a serial one.
type Difference struct {
	Position int    `json:"-"`
	Subject  string `json:"subject"`
	Serial   string `json:"serial"`
	Observed string `json:"observed"`
}

// Reference is the outcome of a serial run, and what is known of its volatile values.
type Reference struct {
	first     Outcome
	latest    time.Time // when the latest repeat started
	volatile  map[columnID]*volatility
	constants map[string]bool // the cache of isConstant
}

// columnID is a column of one of an outcome's observations.
type columnID struct{ observation, column int }

// NewReference returns a reference that takes no value for volatile yet.
func NewReference(serial Outcome) *Reference {
	return &Reference{first: serial, latest: serial.Started, volatile: map[columnID]*volatility{}}
}

// Unchecked is an observation of a run that fits the reference only without some volatile values.
type Unchecked struct {
	Observation
	// OnlyStamps says that those tell no more than when something was done.
	OnlyStamps bool
}

// Compare returns the first difference of a run from the reference, or else what it could not check.
func (r *Reference) Compare(run Outcome) (_ *Difference, unchecked []Unchecked) {
	want, got := r.first.Observations, run.Observations
	common := min(len(want), len(got))
	serial, observed := r.newMask(r.first), r.newMask(run)
	for i := range common {
		if !sameShape(want[i], got[i]) {
			return differenceAt(want[i], got[i]), nil
		}
		if !r.hasVolatile(i) && slices.EqualFunc(want[i].Rows, got[i].Rows, target.Row.Equal) {
			continue
		}
		if !slices.Equal(serial.rows(i), observed.rows(i)) || !serial.hasTimesOf(observed) {
			return differenceAt(want[i], got[i]), nil
		}
		if !slices.Equal(serial.leftOut, observed.leftOut) {
			unchecked = append(unchecked, Unchecked{got[i], serial.onlyStamps && observed.onlyStamps})
		}
	}
	if extra := slices.Concat(want[common:], got[common:]); len(extra) > 0 {
		return &Difference{extra[0].Position, "the tables are", "other ones", "the same"}, nil
	}
	for i := range common {
		if !slices.Equal(serial.labelledRows(i), observed.labelledRows(i)) {
			d := differenceAt(want[i], got[i])
			d.Position = want[common-1].Position // a label depends on all the places where it occurs
			d.Observed += ", where the generated values tie other rows together"
			return d, nil
		}
	}
	return nil, unchecked
}

func sameShape(a, b Observation) bool {
	return a.Subject == b.Subject && a.Tag == b.Tag && len(a.Rows) == len(b.Rows) && len(a.Columns) == len(b.Columns)
}

func differenceAt(want, got Observation) *Difference {
	serial, observed := contrast(want.Result, got.Result)
	return &Difference{min(want.Position, got.Position), want.Subject, serial, observed}
}

// contrast summarises two results, without their common rows if they are long.
func contrast(a, b target.Result) (string, string) {
	const short = 4
	if len(a.Rows) <= short && len(b.Rows) <= short || len(a.Rows) == 0 || len(b.Rows) == 0 {
		return play.Summary(a), play.Summary(b)
	}
	only := func(these, others target.Result) string {
		counts := map[string]int{}
		for _, row := range others.Rows {
			counts[row.Key()]++
		}
		these.Rows = slices.DeleteFunc(slices.Clone(these.Rows), func(row target.Row) bool {
			counts[row.Key()]--
			return counts[row.Key()] >= 0
		})
		if len(these.Rows) == 0 {
			return "the common rows alone"
		}
		return "the common rows and " + play.Summary(these)
	}
	return only(a, b), only(b, a)
}
