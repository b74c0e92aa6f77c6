package serial

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// outcome is what a serial order gives. Values from sequences, clocks and random
// numbers are volatile: they differ in any two runs. So if a first
// comparison fails, the order is replayed again to learn which values those are.
type outcome struct {
	observations []observation
	calibrated   bool // those further replays have been made
	// stable has an entry for each column with volatile values. It holds the column's values that are not volatile.
	stable map[columnID]map[string]bool
	// unique holds those of them whose volatile values never repeat by chance. Two equal ones come from the same write.
	unique map[columnID]bool
}

func newOutcome() *outcome {
	return &outcome{stable: map[columnID]map[string]bool{}, unique: map[columnID]bool{}}
}

// columnID is a column of one of an outcome's observations.
type columnID struct{ observation, column int }

// compare returns the first difference from a serial order, and the position in
// the order at which it arises.
func (c *Checker) compare(ctx context.Context, order []*committedTxn, observed []observation) (_ *Mismatch, position int, err error) {
	key := cacheKey(order)
	o := c.outcomes[key]
	if o == nil {
		o = newOutcome()
		o.observations, err = c.replay(ctx, order, nil)
		if err != nil {
			return nil, 0, err
		}
		c.outcomes[key] = o
	}
	mismatch, position := c.difference(o, observed)
	if mismatch == nil || o.calibrated {
		return mismatch, position, nil
	}
	for _, watch := range []watchFunc{nil, c.skipSequences} {
		again, err := c.replay(ctx, order, watch)
		if err != nil {
			return nil, 0, err
		}
		o.noteVolatileValues(again, watch == nil)
	}
	o.calibrated = true
	mismatch, position = c.difference(o, observed)
	return mismatch, position, nil
}

// noteVolatileValues notes the values in which a second replay differs. A replay that took another
// course, as when a step spells out an id that a sequence gave, tells nothing and is ignored.
// sameSequences says that no difference comes from a sequence.
func (o *outcome) noteVolatileValues(again []observation, sameSequences bool) {
	if !slices.EqualFunc(o.observations, again, sameShape) {
		return
	}
	for i, obs := range o.observations {
		for column := range obs.Columns {
			first, second := values(obs.Rows, column), values(again[i].Rows, column)
			if slices.Equal(first, second) {
				continue
			}
			known := o.stable[columnID{i, column}]
			stable := map[string]bool{}
			for _, value := range first {
				_, repeated := slices.BinarySearch(second, value)
				stable[value] = repeated && (known == nil || known[value])
			}
			o.stable[columnID{i, column}] = stable
			isUnique := func(value string) bool { return !stable[value] && looksUnique(value) }
			if sameSequences && slices.ContainsFunc(slices.Concat(first, second), isUnique) {
				o.unique[columnID{i, column}] = true
			}
		}
	}
}

// coarseTime matches a time of day with less than five digits of a second, which two transactions may share.
var coarseTime = regexp.MustCompile(`\d:\d\d:\d\d(\.\d{1,4})?([^.\d]|$)`)

// looksUnique reports whether a volatile value has too many digits to come up twice, as a UUID has.
func looksUnique(value string) bool {
	const enough = 16
	return len(value) >= enough && !coarseTime.MatchString(value)
}

// origins gives each value of a run the column in which it first appeared.
type origins map[string]columnID

func (o origins) note(index int, obs observation) {
	for column := range obs.Columns {
		for _, row := range obs.Rows {
			if _, known := o[target.Text(row[column])]; !known {
				o[target.Text(row[column])] = columnID{index, column}
			}
		}
	}
}

// values returns the values of one column, sorted.
func values(rows []target.Row, column int) []string {
	all := make([]string, len(rows))
	for i, row := range rows {
		all[i] = target.Text(row[column])
	}
	slices.Sort(all)
	return all
}

func sameShape(a, b observation) bool {
	return a.subject == b.subject && a.Tag == b.Tag && len(a.Rows) == len(b.Rows) && len(a.Columns) == len(b.Columns)
}

// difference returns the first observation in which a run differs from an outcome, and its position in the order.
func (c *Checker) difference(o *outcome, observed []observation) (_ *Mismatch, position int) {
	common := min(len(o.observations), len(observed))
	wantOrigins, gotOrigins := origins{}, origins{}
	for i := range common {
		want, got := o.observations[i], observed[i]
		if len(o.unique) > 0 {
			wantOrigins.note(i, want)
			gotOrigins.note(i, got)
		}
		if !sameShape(want, got) || !slices.Equal(c.canonical(o, i, want, wantOrigins), c.canonical(o, i, got, gotOrigins)) {
			serial, seen := contrast(want.Result, got.Result)
			return &Mismatch{Subject: want.subject, Serial: serial, Observed: seen}, min(want.position, got.position)
		}
	}
	if extra := slices.Concat(o.observations[common:], observed[common:]); len(extra) > 0 {
		return &Mismatch{Subject: "the tables are", Serial: "other ones", Observed: "the same"}, extra[0].position
	}
	return nil, 0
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

// canonical returns an observation's rows, sorted. A volatile value is replaced by its origin if it is unique, and else blanked out.
func (c *Checker) canonical(o *outcome, index int, obs observation, from origins) []string {
	blank := "\x01"
	keys := make([]string, len(obs.Rows))
	for i, row := range obs.Rows {
		row = slices.Clone(row)
		for column, value := range row {
			id := columnID{index, column}
			switch stable := o.stable[id]; {
			case value == nil:
			case o.unique[id] && !stable[*value]:
				row[column] = new(fmt.Sprint(blank, from[*value]))
			case stable != nil && !stable[*value] || c.clockRuns && c.isCurrentTime(obs.Types[column], *value):
				row[column] = &blank
			}
		}
		keys[i] = row.Key()
	}
	slices.Sort(keys)
	return keys
}

// isCurrentTime reports whether a value is a timestamp within a minute of the checker's lifetime.
// It catches clock readings that are rounded, and so look stable in two replays close together.
func (c *Checker) isCurrentTime(typ uint32, value string) bool {
	if typ != pgtype.TimestampOID && typ != pgtype.TimestamptzOID {
		return false
	}
	var zoned pgtype.Timestamptz
	if typ == pgtype.TimestampOID {
		value += "+00"
	}
	return zoned.Scan(value) == nil && zoned.Time.After(c.started.Add(-time.Minute)) && zoned.Time.Before(time.Now().Add(time.Minute))
}
