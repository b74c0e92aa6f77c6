package adya

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/level"
)

// parse reads transactions parted by "|". x+1 appends 1 to key x, x=12 reads it as
// [1 2], and x? searches and finds no row. "fail" and "info" give the outcome.
// @p names the process of one that starts after the previous has ended, and ~p that of one which starts at the very beginning.
func parse(text string) *history.History {
	h := &history.History{}
	for i, words := range strings.Split(text, "|") {
		txn := history.Txn{Index: i + 1, Outcome: history.Committed, Started: history.NotRecorded, Ended: 2*i + 1}
		for word := range strings.FieldsSeq(words) {
			if word[0] == '@' || word[0] == '~' {
				txn.Process = word[1:]
				txn.Started = map[byte]int{'@': 2 * i}[word[0]]
				continue
			}
			if word == "fail" || word == "info" {
				txn.Outcome = history.Outcome(word)
				continue
			}
			op := history.Op{Key: atom(word[0] - 'a'), Write: word[1] == '+', Predicate: word[1] == '?'}
			for _, digit := range word[2:] {
				if op.Write {
					op.Element = atom(digit - '0')
				} else {
					op.List = append(op.List, atom(digit-'0'))
				}
			}
			txn.Ops = append(txn.Ops, op)
		}
		h.Txns = append(h.Txns, txn)
	}
	return h
}

func check(t testing.TB, h *history.History) *Result {
	t.Helper()
	result, err := Check(t.Context(), h)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// summary names each anomaly, with the length of its cycle if it has one.
func summary(r *Result) string {
	var names []string
	for _, a := range r.Anomalies {
		names = append(names, a.Name)
		if a.Links != nil {
			names[len(names)-1] += "/" + strconv.Itoa(len(a.Links))
		}
	}
	return strings.Join(names, " ")
}

func TestKnownHistories(t *testing.T) {
	const all, weak = "RU RC CS RR2PL SI RR SSI 2PL", "RU RC CS"
	for _, c := range []struct{ name, history, anomalies, possibleAt string }{
		{"serial", "x+1 | x=1 x+2 y= | x=12 y+1 | y=1", "", all},
		{"an old snapshot", "x+1 y+1 | x+2 y+2 | x=1 y=1 | x=12 y=12", "", all},
		{"own appends", "x+1 x=1 x+2 x=12 | x=12", "", all},
		{"an abort that nobody saw", "x+1 fail | x= x+2 | x=2", "", all},
		{"an unknown outcome that was seen", "x+1 info | x=1 x+2 | x=12", "", all},
		{"an unknown outcome that was not", "x+1 y+1 info | x= y+2 | y=2", "", all},
		{"reads of an aborted transaction", "x+1 y+1 | x=1 y= fail", "", all},
		{"a retry with the same element", "x+1 fail | x+1 | x=1", "", all},

		{"dirty write", "x+1 y+2 | x+2 y+1 | x=12 y=12", "G0/2", ""},
		{"aborted read", "x+1 fail | x=1", "G1a", "RU"},
		{"intermediate read", "x+1 x+2 | x=1 | x=12", "G1b", "RU"},
		{"circular flow", "x+1 y=1 | y+1 x=1", "G1c/2", "RU"},
		{"circular flow through a write", "x+1 y=1 | x+2 y+1 | x=12", "G1c/2", "RU"},
		{"vanishing transaction", "x+1 y+1 | x+2 y+2 | x=12 y=1 | y=12", "G-single/2", weak},
		{"read skew", "x= y=1 | x+1 y+1", "G-single/2", weak},
		{"non-repeatable read", "x= x=1 | x+1", "G-single/2", weak},
		{"lost update", "x= x+1 | x= x+2 | x=12", "lost-update G-single/2", weak},
		{"phantom", "x? x=1 | x+1", "G-single-predicate/2", weak + " RR2PL"},
		{"long fork", "x+1 | y+1 | x=1 y= | x= y=1", "G-nonadjacent/4 G2-item/4", weak},
		{"long fork of inserts", "x+1 | y+1 | x=1 y? | x? y=1", "G-nonadjacent-predicate/4 G2/4", weak + " RR2PL"},
		{"write skew", "x= y+1 | y= x+1", "G2-item/2", weak + " SI"},
		{"write skew of three", "x= y+1 | y= z+1 | z= x+1", "G2-item/3", weak + " SI"},
		{"read-only anomaly", "x= y= x+1 | y+1 | x= y=1", "G2-item/3", weak + " SI"},
		{"write skew on a predicate", "x? y+1 | y? x+1", "G2/2", weak + " RR2PL SI RR"},
		{"the shorter of two cycles", "a= b+1 | b= c+1 | c= a+1 | x= y+1 | y= x+1", "G2-item/2", weak + " SI"},

		{"garbage", "x+1 | x=17", "garbage-read", ""},
		{"duplicate", "x+1 | x=11", "duplicate-elements", ""},
		{"two orders", "x+1 | x+2 | x=12 | x=21", "incompatible-order", ""},
		{"own append missed", "x+1 x=", "internal", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := check(t, parse(c.history))
			if got := summary(result); got != c.anomalies {
				t.Errorf("found %q, want %q", got, c.anomalies)
			}
			var possible []string
			for i, initials := range strings.Fields(all) {
				if result.Satisfies(level.All[i]) {
					possible = append(possible, initials)
				}
			}
			if got := strings.Join(possible, " "); got != c.possibleAt {
				t.Errorf("possible at %q, want %q", got, c.possibleAt)
			}
		})
	}
}

func TestExplanation(t *testing.T) {
	got := check(t, parse("a= b=1 | a+1 b+1")).Anomalies[0].Explanation
	want := []string{
		"T1 comes before T2 (rw): T1 read key 0 as [], without the 1 that T2 appended.",
		"T2 comes before T1 (wr): T1 read key 1 as [1], ending with the 1 that T2 appended.",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestRepeatedElementIsRefused(t *testing.T) {
	if _, err := Check(t.Context(), parse("x+1 | x+1")); err == nil || !strings.Contains(err.Error(), "unique") {
		t.Errorf("got %v", err)
	}
}

// simulate runs transactions one at a time. Each read misses up to lag of the
// newest elements, so the history is serial if lag is 0.
func simulate(random *rand.Rand, count, keys, lag int) *history.History {
	h, lists := &history.History{}, map[atom][]atom{}
	for i := range count {
		txn, wrote := history.Txn{Index: i, Outcome: history.Committed}, map[atom]bool{}
		for range 1 + random.IntN(4) {
			op := history.Op{Key: atom(i/100*keys + random.IntN(keys))}
			list := lists[op.Key]
			op.Write = !wrote[op.Key] && random.IntN(2) == 0
			if op.Write {
				op.Element = atom(len(list) + 1)
				wrote[op.Key] = true
				lists[op.Key] = append(list, op.Element)
			} else if wrote[op.Key] {
				op.List = list
			} else {
				op.List = list[:max(0, len(list)-random.IntN(lag+1))]
			}
			txn.Ops = append(txn.Ops, op)
		}
		h.Txns = append(h.Txns, txn)
	}
	return h
}

// serializable tries every order of the transactions.
func serializable(txns []history.Txn, lists map[atom][]atom) bool {
	for i, txn := range txns {
		after, fits := map[atom][]atom{}, true
		for key, list := range lists {
			after[key] = slices.Clip(list)
		}
		for _, op := range txn.Ops {
			if op.Write {
				after[op.Key] = append(after[op.Key], op.Element)
			} else {
				fits = fits && slices.Equal(op.List, after[op.Key])
			}
		}
		if fits && serializable(slices.Delete(slices.Clone(txns), i, i+1), after) {
			return true
		}
	}
	return len(txns) == 0
}

func TestAgreesWithExhaustiveSearch(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(3000) {
		h := simulate(rand.New(rand.NewPCG(seed, 0)), 5, 3, 1)
		result, want := check(t, h), serializable(h.Txns, nil)
		verdicts[want]++
		if result.Satisfies(level.Serializable) != want {
			t.Fatalf("seed %d: serializable is %v, but found %q in %+v", seed, want, summary(result), h.Txns)
		}
	}
	if min(verdicts[true], verdicts[false]) < 300 {
		t.Errorf("the histories are one-sided: %v", verdicts)
	}
}

func TestLongSerialHistoryIsClean(t *testing.T) {
	if got := summary(check(t, simulate(rand.New(rand.NewPCG(1, 0)), 5000, 8, 0))); got != "" {
		t.Errorf("found %s", got)
	}
}

func BenchmarkCheck100000(b *testing.B) {
	for _, lag := range []int{0, 2} {
		b.Run(fmt.Sprint("lag=", lag), func(b *testing.B) {
			h := simulate(rand.New(rand.NewPCG(1, 0)), 100_000, 8, lag)
			for b.Loop() {
				check(b, h)
			}
		})
	}
}
