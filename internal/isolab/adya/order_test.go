package adya

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/level"
)

func TestOrdersAndRegisters(t *testing.T) {
	const lists, registers = false, true
	for _, c := range []struct {
		registers          bool
		history, anomalies string
	}{
		{lists, "@a x+1 | @a x=", "G-single-process/2"},
		{lists, "@a x+1 | @b x=", "G-single-realtime/2"},
		{lists, "@a x+1 | @c y+1 | @d y=1 | @b x=", "G-single-realtime/2"},
		{lists, "@a x+1 | ~b x=", ""},
		{lists, "@a x+1 info | @a x= | @b x=1", ""},
		{lists, "@a x+1 | @b x+2 | @c x=21", "G0-realtime/2"},
		{lists, "@a x=1 | @b x+1", "G1c-realtime/2"},

		{registers, "x+1 | x=1 x+2 | x=2", ""},
		{registers, "x+1 | x=3", "garbage-read"},
		{registers, "x+1 fail | x=1", "G1a"},
		{registers, "x+1 x+2 | x=1", "G1b"},
		{registers, "x+1 | x+2 x=1", "internal"},
		{registers, "x+1 | x+2 | x=1 x=2", "non-repeatable-read"},
		{registers, "x+1 y=1 | y+1 x=1", "G1c/2"},
		{registers, "x+1 y+1 | x=1 y=", "G-single/2"},
		{registers, "x+1 | x=1 x+2 | x=1 x+3", "lost-update G2-item/2"},
		{registers, "x+1 y+1 | x=1 y=1 x+2 | x=1 y=1 y+2", "G2-item/2"},
		{registers, "@a x+1 | @a x+2 | @a x=1", "G-single-process/2"},
		{registers, "@a x+1 | @b x+2 | @c x=1", "G-single-realtime/2"},
		{registers, "@a x+1 | ~b x+2 | @c x=1", ""},
	} {
		h := parse(c.history)
		h.Registers = c.registers
		if got := summary(check(t, h)); got != c.anomalies {
			t.Errorf("%s: found %q, want %q", c.history, got, c.anomalies)
		}
	}
}

// inTime gives the transactions of a history random processes and times, and sorts them by their ends.
func inTime(random *rand.Rand, h *history.History) {
	running := map[int]int{} // by process, the transaction
	for clock, next := 0, 0; next < len(h.Txns) || len(running) > 0; clock++ {
		process := random.IntN(3)
		if txn, ok := running[process]; ok {
			h.Txns[txn].Ended = clock
			delete(running, process)
		} else if next < len(h.Txns) {
			h.Txns[next].Process = strconv.Itoa(process)
			h.Txns[next].Started = clock
			running[process] = next
			next++
		}
	}
	slices.SortFunc(h.Txns, func(a, b history.Txn) int { return a.Ended - b.Ended })
}

// fitsInOrder tries every order of the transactions that a level allows.
func fitsInOrder(h *history.History, l level.Level, txns []history.Txn, lists map[atom][]atom) bool {
	for i, txn := range txns {
		fits := !slices.ContainsFunc(txns, func(other history.Txn) bool {
			return other.Ended < txn.Started && (l == level.StrictSerializable || l.OnServer() != l && other.Process == txn.Process)
		})
		after := map[atom][]atom{}
		for key, list := range lists {
			after[key] = slices.Clip(list)
		}
		for _, op := range txn.Ops {
			switch {
			case !op.Write:
				fits = fits && slices.Equal(op.List, after[op.Key])
			case h.Registers:
				after[op.Key] = []atom{op.Element}
			default:
				after[op.Key] = append(after[op.Key], op.Element)
			}
		}
		if fits && fitsInOrder(h, l, slices.Delete(slices.Clone(txns), i, i+1), after) {
			return true
		}
	}
	return len(txns) == 0
}

// Lists give the exact verdict. Registers never give a false alarm, and miss little.
func TestOrdersAgreeWithExhaustiveSearch(t *testing.T) {
	invalid, missed := map[level.Level]int{}, 0
	for seed := range uint64(6000) {
		random := rand.New(rand.NewPCG(seed, 0))
		h := simulate(random, 5, 3, 1)
		inTime(random, h)
		h.Registers = seed%2 == 1
		for _, txn := range h.Txns {
			for i, op := range txn.Ops {
				if h.Registers && len(op.List) > 1 {
					txn.Ops[i].List = op.List[len(op.List)-1:]
				}
			}
		}
		result := check(t, h)
		for _, l := range []level.Level{level.Serializable, level.StrongSessionSerializable, level.StrictSerializable} {
			got, want := result.Satisfies(l), fitsInOrder(h, l, h.Txns, nil)
			switch {
			case got == want && !want:
				invalid[l]++
			case got && !want && h.Registers:
				missed++
			case got != want:
				t.Fatalf("seed %d: %s is %v, but found %q in %+v", seed, l, want, summary(result), h.Txns)
			}
		}
	}
	plain, session, strict := invalid[level.Serializable], invalid[level.StrongSessionSerializable], invalid[level.StrictSerializable]
	if session < plain+100 || strict < session+100 || strict > 5500 || missed > (plain+session+strict)/20 {
		t.Errorf("found %v, and missed %d", invalid, missed)
	}
}
