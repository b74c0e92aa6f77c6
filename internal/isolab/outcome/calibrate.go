package outcome

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/txdb/txdb/internal/isolab/target"
)

// volatility describes a column in which the repeats of a run differ.
type volatility struct {
	// whole says that its values differ in more than words, and so each counts as one word.
	whole bool
	slots map[int]*slot // by the index of a word in its value
}

// slot describes the words at one index of a column's values.
type slot struct {
	// stable has the words that came up in every repeat. The others are volatile.
	stable map[string]bool
	// family is that of the labels, if the volatile words are labels. Two are the same value if both family and word are equal.
	family family
	// timed says that they keep their distance from the start of the run.
	timed bool
}

// family is notLabels, uniqueLabels, or the distance by which a repeat moved the labels' sequence.
type family int64

const (
	notLabels    family = 0
	uniqueLabels family = -1
)

// Calibrate takes a repeat of the serial run. movedSequences says that target.Sandbox.SkipSequences came before it, and
// such a repeat must follow a plain one. It reports false for a repeat that took another course, which tells nothing.
func (r *Reference) Calibrate(repeat Outcome, movedSequences bool) bool {
	r.latest = repeat.Started
	r.constants = nil
	if !slices.EqualFunc(r.first.Observations, repeat.Observations, sameShape) {
		return false
	}
	for i, observation := range r.first.Observations {
		for column := range observation.Columns {
			first, second := values(observation.Rows, column), values(repeat.Observations[i].Rows, column)
			if slices.Equal(first, second) {
				continue
			}
			v := r.volatility(columnID{i, column}, first, second)
			repeated := v.wordsByIndex(second)
			for index, words := range v.wordsByIndex(first) {
				c := comparison{first: words, second: repeated[index], runs: [2]Outcome{r.first, repeat}, movedSequences: movedSequences}
				if !maps.Equal(c.first, c.second) {
					v.slots[index] = c.slot(v.slots[index])
				}
			}
		}
	}
	return true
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

// volatility returns the description of a column that has other values in two runs.
func (r *Reference) volatility(id columnID, first, second []string) *volatility {
	skeletons := func(values []string) (all []string) {
		for _, value := range values {
			all = append(all, replaceWords(value, false, func(int, string) string { return blank }))
		}
		slices.Sort(all)
		return all
	}
	whole := !slices.Equal(skeletons(first), skeletons(second))
	if known := r.volatile[id]; known == nil || whole && !known.whole {
		r.volatile[id] = &volatility{whole: whole, slots: map[int]*slot{}}
	}
	return r.volatile[id]
}

// wordsByIndex counts the words at each index of some values.
func (v *volatility) wordsByIndex(values []string) map[int]map[string]int {
	counts := map[int]map[string]int{}
	for _, value := range values {
		replaceWords(value, v.whole, func(index int, word string) string {
			if counts[index] == nil {
				counts[index] = map[string]int{}
			}
			counts[index][word]++
			return ""
		})
	}
	return counts
}

// comparison holds the counts of one slot's words in the first run and in a repeat.
type comparison struct {
	first, second  map[string]int
	runs           [2]Outcome
	movedSequences bool
}

// slot adds what the comparison shows to what is known of the slot, which may be nil.
func (c comparison) slot(known *slot) *slot {
	s := &slot{stable: map[string]bool{}}
	partlyRepeated := false
	for word, count := range c.first {
		s.stable[word] = c.second[word] >= count && (known == nil || known.stable[word])
		partlyRepeated = partlyRepeated || !s.stable[word] && c.second[word] > 0
	}
	first, second := s.volatileWords(c.first), s.volatileWords(c.second)
	before, after := timesOf(first), timesOf(second)
	s.timed = len(before) > 0 && areClose(before, after, c.runs[0], c.runs[1]) && (known == nil || known.timed)
	switch {
	case known != nil:
		s.family = known.family
	case partlyRepeated:
	case slices.ContainsFunc(first, looksUnique):
		s.family = uniqueLabels
	case c.movedSequences:
		s.family = distance(first, second)
	}
	return s
}

func (s *slot) volatileWords(counts map[string]int) (words []string) {
	for word, count := range counts {
		if !s.stable[word] {
			words = append(words, slices.Repeat([]string{word}, count)...)
		}
	}
	return words
}

// distance returns how far all the integers in one list are from those in another, or notLabels.
func distance(first, second []string) family {
	integers := func(words []string) (all []int64) {
		for _, word := range words {
			if n, err := strconv.ParseInt(word, 10, 64); err == nil {
				all = append(all, n)
			}
		}
		slices.Sort(all)
		return all
	}
	from, to := integers(first), integers(second)
	if len(from) == 0 || len(from) != len(first) || len(to) != len(from) {
		return notLabels
	}
	moved := to[0] - from[0]
	if moved <= 0 || !slices.EqualFunc(from, to, func(a, b int64) bool { return b-a == moved }) {
		return notLabels
	}
	return family(moved)
}

// timesOf returns those of the words that are times, sorted.
func timesOf(words []string) (times []time.Time) {
	for _, word := range words {
		if t, ok := parseTime(word); ok {
			times = append(times, t)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// rounding is how far a clock reading may be from the time, once it has been rounded to a second and parsed.
const rounding = 2 * time.Second

// areClose reports whether the times of two runs are as far from their starts as each other, but for the runs' lengths and rounding.
func areClose(a, b []time.Time, first, second Outcome) bool {
	return slices.EqualFunc(a, b, func(a, b time.Time) bool {
		slack := rounding + max(first.Ended.Sub(first.Started), second.Ended.Sub(second.Started))
		if a.Second() == 0 && b.Second() == 0 {
			slack += time.Minute
		}
		return (a.Sub(first.Started) - b.Sub(second.Started)).Abs() <= slack
	})
}

// isDuring reports whether a word is a time within a run, in any time zone.
func isDuring(word string, run Outcome) bool {
	const zoneStep, furthestZone = 15 * time.Minute, 15 * time.Hour
	t, ok := parseTime(word)
	offset := t.Sub(run.Started) + rounding
	sinceStart := (offset%zoneStep + zoneStep) % zoneStep
	return ok && offset.Abs() < furthestZone && sinceStart <= 2*rounding+run.Ended.Sub(run.Started)
}

// AwaitsTick returns the time after which the serial run should be repeated before a difference from a run is believed,
// because it shows times that may come from a clock that ticked in between. It reports false if there is no need.
func (r *Reference) AwaitsTick(run Outcome) (_ time.Time, needed bool) {
	tick := r.first.Ended.Add(time.Second)
	isCurrent := r.latest.After(run.Started) || r.latest.Truncate(time.Minute).Equal(run.Ended.Truncate(time.Minute))
	if r.latest.After(tick) && isCurrent {
		return tick, false
	}
	for _, observation := range r.first.Observations {
		for _, row := range observation.Rows {
			if slices.ContainsFunc(row.Texts(), looksLikeTime) {
				return tick, true
			}
		}
	}
	return tick, false
}
