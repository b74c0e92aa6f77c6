package outcome

import (
	"strings"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/isolab/target"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// run makes an outcome from text, in which "/" divides observations, ";" rows and "|" columns.
func run(text string, started time.Time) Outcome {
	o := Outcome{Started: started, Ended: started}
	for part := range strings.SplitSeq(text, "/") {
		var result target.Result
		for line := range strings.SplitSeq(part, ";") {
			result.Columns = strings.Split(line, "|")
			var row target.Row
			for _, value := range result.Columns {
				row = append(row, &value)
			}
			result.Rows = append(result.Rows, row)
		}
		o.Observations = append(o.Observations, Observation{Result: result})
	}
	return o
}

func TestCompare(t *testing.T) {
	const same, differs, unchecked = "same", "differs", "unchecked"
	tokens := strings.NewReplacer("A", "aaaaaaaaaaaaaaaaaaaa", "B", "bbbbbbbbbbbbbbbbbbbb", "C", "cccccccccccccccccccc")
	for _, c := range []struct{ name, serial, repeat, moved, observed, want string }{
		{"rows in another order", "1|ann;2|bob", "", "", "2|bob;1|ann", same},
		{"another value", "1|ann;2|bob", "", "", "1|ann;3|bob", differs},
		{"a missing row", "1|ann;2|bob", "", "", "1|ann", differs},
		{"a repeat that took another course", "1|ann;2|bob", "9|bob", "", "1|ann;3|bob", differs},
		{"a short random value", "1|ann;2|bob", "1|ann;9|bob", "", "1|ann;3|bob", unchecked},
		{"a stable value in a volatile column", "1|ann;2|bob", "1|ann;9|bob", "", "4|ann;3|bob", differs},
		{"ids renamed", "1|ann;2|bob/1|a;2|b", "", "11|ann;12|bob/11|a;12|b", "3|ann;1|bob/3|a;1|b", same},
		{"ids mixed up", "1|ann;2|bob/1|a;2|b", "", "11|ann;12|bob/11|a;12|b", "1|ann;2|bob/2|a;2|b", differs},
		{"ids of two sequences", "1|ann/1|a", "", "11|ann/21|a", "2|ann/1|a", same},
		{"an id beside an equal constant", "order 1 of 1", "", "order 11 of 1", "order 2 of 1", same},
		{"a token passed on", "A/A", "B/B", "", "C/C", same},
		{"a token not passed on", "A/A", "B/B", "", "C/B", differs},
		{"an old token read again", "first/A", "first/B", "", "first/first", differs},
		{"a sum beside a token", `{"n": 90, "t": "A"}`, `{"n": 90, "t": "B"}`, "", `{"n": 80, "t": "C"}`, differs},
		{"a time that moves with the run", "DAY 12:00:00", "DAY 13:00:01", "", "DAY 14:00:00", unchecked},
		{"a time that is ten seconds short", "DAY 12:00:20", "DAY 13:00:21", "", "DAY 14:00:10", differs},
	} {
		expand := func(text string) string { return tokens.Replace(strings.ReplaceAll(text, "DAY", "2030-01-02")) }
		r := NewReference(run(expand(c.serial), noon))
		if c.repeat != "" {
			r.Calibrate(run(expand(c.repeat), noon.Add(time.Hour)), false)
		}
		if c.moved != "" {
			r.Calibrate(run(c.moved, noon), true)
		}
		got := same
		if difference, left := r.Compare(run(expand(c.observed), noon.Add(2*time.Hour))); difference != nil {
			got = differs
		} else if left != nil {
			got = unchecked
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
	}
}

func TestOnlyCoarseTimesAwaitATick(t *testing.T) {
	for text, want := range map[string]bool{"2030-01-01 12:00:00": true, "at 12:00": true, "2030-01-01 12:00:00.123456+00": false,
		"17": false} {
		if _, got := NewReference(run(text, noon)).AwaitsTick(run(text, noon)); got != want {
			t.Errorf("%s: %t", text, got)
		}
	}
}
