package outcome

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// blank stands for a volatile word.
const blank = "\x01"

// mask reads an outcome without the words that a reference knows to be volatile.
type mask struct {
	*Reference
	run Outcome
	// labelled has the rows that hold labels, by observation.
	labelled map[int][]maskedRow
	// places names each label by all the places where it occurs, which a renaming does not change.
	places map[label]uint64

	// These are of the last call of rows, and sorted. leftOut has the rows with volatile words that are not labels.
	leftOut []string
	times   map[*slot][]string
	// onlyStamps says that those words are all readings of the clock during the run.
	onlyStamps bool
}

type label struct {
	family family
	word   string
}

type maskedRow struct {
	key    string
	labels []label
}

func (r *Reference) newMask(run Outcome) *mask {
	return &mask{Reference: r, run: run, labelled: map[int][]maskedRow{}, places: map[label]uint64{}}
}

func (r *Reference) hasVolatile(observation int) bool {
	for column := range r.first.Observations[observation].Columns {
		if r.volatile[columnID{observation, column}] != nil {
			return true
		}
	}
	return false
}

// isConstant reports whether a word comes up somewhere in every serial run.
func (r *Reference) isConstant(word string) bool {
	if r.constants != nil {
		return r.constants[word]
	}
	r.constants = map[string]bool{}
	for i, observation := range r.first.Observations {
		for column := range observation.Columns {
			v := cmp.Or(r.volatile[columnID{i, column}], &volatility{})
			for _, value := range values(observation.Rows, column) {
				r.constants[value] = r.constants[value] || v.slots == nil
				replaceWords(value, v.whole, func(index int, word string) string {
					r.constants[word] = r.constants[word] || v.slots[index] == nil || v.slots[index].stable[word]
					return ""
				})
			}
		}
	}
	return r.constants[word]
}

// rows returns the keys of an observation's rows, with each volatile word blanked out, sorted.
func (m *mask) rows(observation int) (keys []string) {
	m.leftOut, m.onlyStamps = nil, true
	m.times = map[*slot][]string{}
	for _, row := range m.run.Observations[observation].Rows {
		var labels []label
		var leftOut []string
		row = slices.Clone(row)
		for column, value := range row {
			v := m.volatile[columnID{observation, column}]
			if v == nil || value == nil {
				continue
			}
			row[column] = new(replaceWords(*value, v.whole, func(index int, word string) string {
				s := v.slots[index]
				switch {
				case s == nil || s.stable[word] || s.family == uniqueLabels && m.isConstant(word):
					return word
				case s.family == notLabels:
					leftOut = append(leftOut, word)
					m.onlyStamps = m.onlyStamps && isDuring(word, m.run)
				default:
					labels = append(labels, label{s.family, word})
				}
				if s.timed {
					m.times[s] = append(m.times[s], word)
				}
				return blank
			}))
		}
		key := row.Key()
		keys = append(keys, key)
		if leftOut != nil {
			m.leftOut = append(m.leftOut, key+strings.Join(leftOut, blank))
		}
		if labels == nil || observation >= len(m.run.Observations)-m.run.Encore {
			continue
		}
		m.labelled[observation] = append(m.labelled[observation], maskedRow{key, labels})
		for i, l := range labels {
			m.places[l] += xxhash.Sum64String(fmt.Sprint(observation, i, key))
		}
	}
	slices.Sort(m.leftOut)
	slices.Sort(keys)
	return keys
}

// hasTimesOf reports whether the last calls of rows found times that agree.
func (m *mask) hasTimesOf(other *mask) bool {
	for s, words := range m.times {
		if !areClose(timesOf(words), timesOf(other.times[s]), m.run, other.run) {
			return false
		}
	}
	return true
}

// labelledRows returns an observation's rows that hold labels, each with the places of those, sorted.
// rows must have been called for every observation.
func (m *mask) labelledRows(observation int) (keys []string) {
	for _, row := range m.labelled[observation] {
		key := row.key
		for _, l := range row.labels {
			key += fmt.Sprint(blank, m.places[l])
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}
