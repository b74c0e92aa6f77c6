package history

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// Entry is a line of a history file. It has natural numbers for atoms.
type Entry struct {
	Outcome Outcome // empty for the start of a transaction
	Process int
	Time    time.Duration
	Ops     []Op
	// Capacity, unless zero, makes the writes reservations, and is as in History.
	Capacity int
}

// notation is how EDN or JSON writes the parts of a history.
type notation struct {
	open, between, close string // before, between and after the entries
	key, name            string // formats for a map's key and for a keyword
	comma, none          string
}

var (
	edn  = notation{between: "\n", close: "\n", key: ":%s ", name: ":%s", comma: " ", none: "nil"}
	json = notation{open: "[\n", between: ",\n", close: "\n]\n", key: "%q: ", name: "%q", comma: ", ", none: "null"}
)

// Write writes entries as EDN, one on a line, or as a JSON array.
func Write(w io.Writer, entries []Entry, asJSON bool) error {
	n := edn
	out := bufio.NewWriter(w)
	if asJSON {
		n = json
	}
	separator := ""
	_, _ = out.WriteString(n.open) // Flush reports any error
	for index, e := range entries {
		_, _ = out.WriteString(separator + n.entry(index, e))
		separator = n.between
	}
	_, _ = out.WriteString(n.close)
	return out.Flush()
}

func (n notation) list(items []string) string { return "[" + strings.Join(items, n.comma) + "]" }

func (n notation) entry(index int, e Entry) string {
	name := func(name string) string { return fmt.Sprintf(n.name, name) }
	var ops, predicates []string
	for i, op := range e.Ops {
		f, argument := "r", n.none
		if op.Write && e.Capacity != 0 {
			f, argument = "reserve", fmt.Sprint(op.Element)
		} else if op.Write {
			f, argument = "append", fmt.Sprint(op.Element)
		} else if e.Outcome == Committed && len(op.List) > 0 {
			argument = strings.ReplaceAll(fmt.Sprint(op.List), " ", n.comma)
		}
		ops = append(ops, n.list([]string{name(f), fmt.Sprint(op.Key), argument}))
		if op.Predicate && e.Outcome == Committed {
			predicates = append(predicates, fmt.Sprint(i))
		}
	}
	var fields []string
	add := func(key string, value any) { fields = append(fields, fmt.Sprintf(n.key+"%v", key, value)) }
	add("index", index)
	add("time", e.Time.Nanoseconds())
	if e.Outcome == "" {
		add("type", name(string(invoked)))
	} else {
		add("type", name(string(e.Outcome)))
	}
	add("process", e.Process)
	add("f", name("txn"))
	add("value", n.list(ops))
	if e.Capacity != 0 {
		add(capacityField, e.Capacity)
	}
	if predicates != nil {
		add(predicateField, n.list(predicates))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// Of returns the history that Read would find in the written entries, all of whose transactions have ended.
func Of(entries []Entry) *History {
	h := &History{}
	started := map[int]int{} // by process
	for index, e := range entries {
		h.Reservations = e.Capacity != 0
		h.Capacity = e.Capacity
		if e.Outcome == "" {
			started[e.Process] = index
			continue
		}
		h.Txns = append(h.Txns, Txn{
			Index: index, Outcome: e.Outcome, Ops: e.Ops, Process: strconv.Itoa(e.Process), Started: started[e.Process], Ended: index,
		})
	}
	return h
}
