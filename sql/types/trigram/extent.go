package trigram

import "slices"

// occurrence is a trigram of the text that is searched.
type occurrence struct {
	wanted               bool
	startsWord, endsWord bool
	// previous and next are the indexes of its neighbouring repeats. They are out of range if there are none.
	previous, next int32
}

func occurrences(wanted []Trigram, text string) (all []occurrence) {
	latest := map[Trigram]int32{}
	var ofWord []Trigram
	for word := range words(text) {
		ofWord = appendWord(ofWord[:0], word)
		for i, t := range ofWord {
			_, isWanted := slices.BinarySearch(wanted, t)
			o := occurrence{wanted: isWanted, startsWord: i == 0, endsWord: i == len(ofWord)-1, previous: -1, next: 1<<31 - 1}
			if previous, repeats := latest[t]; repeats {
				o.previous = previous
				all[previous].next = int32(len(all))
			}
			latest[t] = int32(len(all))
			all = append(all, o)
		}
	}
	return all
}

// extent is a stretch of the text, with the numbers of its distinct trigrams and of the wanted ones among them.
type extent struct{ start, distinct, shared int }

func (e *extent) count(o occurrence, change int) {
	e.distinct += change
	if o.wanted {
		e.shared += change
	}
}

// WordSimilarity returns the greatest similarity between a set of trigrams and a stretch of a text's trigrams.
// If wholeWords is set, the stretch starts and ends with a word. As in PostgreSQL the search is greedy: the start never moves back.
func WordSimilarity(wanted []Trigram, text string, wholeWords bool, interrupted func() error) (best float32, err error) {
	all := occurrences(wanted, text)
	similarity := func(e extent) float32 { return ratio(e.shared, len(wanted), e.distinct) }
	var current extent
	for end, o := range all {
		if int(o.previous) < current.start {
			current.count(o, 1)
		}
		if wholeWords && !o.endsWord || !wholeWords && !o.wanted {
			continue
		}
		if err := interrupted(); err != nil {
			return 0, err
		}
		if current.shared == 0 {
			continue
		}
		for shorter := current; shorter.start <= end; shorter.start++ {
			first := all[shorter.start]
			if (first.startsWord || !wholeWords) && similarity(shorter) > similarity(current) {
				current = shorter
			}
			if int(first.next) > end {
				shorter.count(first, -1)
			}
		}
		best = max(best, similarity(current))
	}
	return best, nil
}
