package serial

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// outcome is what a serial order gives. Values from sequences, clocks and random
// numbers differ in any two runs and prove nothing, so if a first comparison
// fails the order is run again to learn which they are.
type outcome struct {
	facts      []fact
	calibrated bool
	// stable holds, for each fact and column that varies, the values that do not.
	stable map[[2]int]map[string]bool
}

// compare returns the first difference from a serial order, and the position in
// the order at which it arises.
func (j *Judge) compare(ctx context.Context, order []*unit, observed []fact) (_ *Objection, position int, err error) {
	key := signature(order)
	o := j.outcomes[key]
	if o == nil {
		o = &outcome{stable: map[[2]int]map[string]bool{}}
		o.facts, err = j.replay(ctx, order, false)
		if err != nil {
			return nil, 0, err
		}
		j.outcomes[key] = o
	}
	objection, position := j.difference(o, observed)
	if objection == nil || o.calibrated {
		return objection, position, nil
	}
	for _, skipSequences := range []bool{false, true} {
		again, err := j.replay(ctx, order, skipSequences)
		if err != nil {
			return nil, 0, err
		}
		o.learn(again)
	}
	o.calibrated = true
	objection, position = j.difference(o, observed)
	return objection, position, nil
}

// learn notes the values in which a second run differs. If it took another course,
// as when a step spells out an id that a sequence gave, it tells nothing.
func (o *outcome) learn(again []fact) {
	if !slices.EqualFunc(o.facts, again, sameShape) {
		return
	}
	for i, f := range o.facts {
		for column := range f.Columns {
			first, second := values(f.Rows, column), values(again[i].Rows, column)
			if slices.Equal(first, second) {
				continue
			}
			known, stable := o.stable[[2]int{i, column}], map[string]bool{}
			for _, value := range first {
				_, repeated := slices.BinarySearch(second, value)
				stable[value] = repeated && (known == nil || known[value])
			}
			o.stable[[2]int{i, column}] = stable
		}
	}
}

func values(rows []target.Row, column int) []string {
	all := make([]string, len(rows))
	for i, row := range rows {
		all[i] = target.Text(row[column])
	}
	slices.Sort(all)
	return all
}

func sameShape(a, b fact) bool {
	return a.subject == b.subject && a.Tag == b.Tag && len(a.Rows) == len(b.Rows) && len(a.Columns) == len(b.Columns)
}

func (j *Judge) difference(o *outcome, observed []fact) (_ *Objection, position int) {
	for i := range max(len(o.facts), len(observed)) {
		if i >= min(len(o.facts), len(observed)) {
			extra := slices.Concat(o.facts[min(i, len(o.facts)):], observed[min(i, len(observed)):])[0]
			return &Objection{Subject: "the tables are", Serial: "other ones", Observed: "the same"}, extra.unit
		}
		want, got := o.facts[i], observed[i]
		if !sameShape(want, got) || !slices.Equal(j.canonical(o, i, want), j.canonical(o, i, got)) {
			serial, seen := contrast(want.Result, got.Result)
			return &Objection{Subject: want.subject, Serial: serial, Observed: seen}, min(want.unit, got.unit)
		}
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

// canonical returns a fact's rows, sorted and with the values that vary blanked out.
func (j *Judge) canonical(o *outcome, index int, f fact) []string {
	blank := "\x01"
	keys := make([]string, len(f.Rows))
	for i, row := range f.Rows {
		row = slices.Clone(row)
		for column, value := range row {
			stable := o.stable[[2]int{index, column}]
			if value != nil && (stable != nil && !stable[*value] || j.isNow(f.Types[column], *value)) {
				row[column] = &blank
			}
		}
		keys[i] = row.Key()
	}
	slices.Sort(keys)
	return keys
}

// isNow catches the clock's readings that are rounded, and so alike in two runs close together.
func (j *Judge) isNow(typ uint32, value string) bool {
	if typ != pgtype.TimestampOID && typ != pgtype.TimestamptzOID {
		return false
	}
	var zoned pgtype.Timestamptz
	if typ == pgtype.TimestampOID {
		value += "+00"
	}
	return zoned.Scan(value) == nil && zoned.Time.After(j.started.Add(-time.Minute)) && zoned.Time.Before(time.Now().Add(time.Minute))
}
