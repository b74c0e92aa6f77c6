package history

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// predicateField lists the positions of an entry's reads that have Op.Predicate. Elle ignores it.
const predicateField = "predicate-reads"

// capacityField gives History.Capacity, in any entry.
const capacityField = "capacity"

// invoked is the type of the entry that starts a transaction.
const invoked Outcome = "invoke"

const knownWorkloads = "only histories of list-append, of read-write registers and of reservations can be checked"

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read takes a history in EDN or JSON, as one entry after another or as one
// list of them. The path only names it in errors.
func Read(path string, source io.Reader) (*History, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, transform.NewReader(source, unicode.BOMOverride(transform.Nop))); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r := reader{
		scanner: scanner{path: path, text: lineEnds.Replace(text.String()), line: 1},
		history: &History{Path: path},
		atoms:   map[string]Atom{},
		invoked: map[string]Txn{},
		skipped: map[string]bool{},
	}
	for c := r.peek(0); c != 0; c = r.peek(0) {
		if c == '[' || c == '(' {
			r.each(0, r.entry)
		} else {
			r.entry()
		}
	}
	unfinished := slices.SortedFunc(maps.Values(r.invoked), func(a, b Txn) int { return cmp.Compare(a.Index, b.Index) })
	r.history.Txns = append(r.history.Txns, unfinished...)
	if r.err == nil && len(r.history.Txns) == 0 && len(r.skipped) > 0 {
		return nil, fmt.Errorf("%s holds another workload, with the operations %s; %s",
			path, strings.Join(slices.Sorted(maps.Keys(r.skipped)), ", "), knownWorkloads)
	}
	if r.err == nil && len(r.history.Txns) == 0 {
		return nil, fmt.Errorf("%s holds no transactions", path)
	}
	return r.history, r.err
}

// reader turns the scanner's values into transactions.
type reader struct {
	scanner
	history *History
	entries int
	atoms   map[string]Atom
	invoked map[string]Txn  // by process, the transaction that has started and not ended
	skipped map[string]bool // the functions of the clients' entries that are no transactions
	// hasLists says that an operation has shown the history to be of lists.
	hasLists bool
	// hasAppends says that one has shown those to have an order.
	hasAppends bool
}

// entry reads one entry, which starts or ends a transaction.
func (r *reader) entry() {
	line := r.line
	entry := r.value(0)
	txn := Txn{Index: r.entries, Line: line, Outcome: Outcome(entry.field("type").name()), Started: NotRecorded, Ended: r.entries}
	r.entries++
	if !slices.Contains([]Outcome{invoked, Committed, Aborted, Unknown}, txn.Outcome) {
		r.fail(line, "expected an entry such as {:type :ok, :value [[:append 1 2] [:r 1 [2]]]}, with a type of invoke, ok, fail or info")
		return
	}
	process := entry.field("process").name()
	ops := entry.field("value")
	if process == "nemesis" { // a fault that Jepsen injected
		return
	}
	if f := entry.field("f"); !f.isNil() && f.name() != "txn" && !holdsOps(ops) {
		r.skipped[f.name()] = true
		return
	}
	txn.Process = process
	if index, err := strconv.Atoi(entry.field("index").text); err == nil {
		txn.Index = index
	}
	invocation, wasInvoked := r.invoked[process]
	delete(r.invoked, process)
	if ops.isNil() && txn.Outcome != Committed {
		txn.Ops = invocation.Ops
	} else {
		txn.Ops = r.ops(line, ops, txn.Outcome == Committed)
	}
	for _, position := range entry.field(predicateField).items {
		if i, err := strconv.Atoi(position.text); err != nil || i < 0 || i >= len(txn.Ops) {
			r.fail(line, "%s names %s, which is not the position of an operation", predicateField, position.text)
		} else {
			txn.Ops[i].Predicate = true
		}
	}
	if capacity := entry.field(capacityField); !capacity.isNil() {
		r.setCapacity(line, capacity.text)
	}
	if wasInvoked && process != "" {
		txn.Started = invocation.Started
	}
	if txn.Outcome != invoked {
		r.history.Txns = append(r.history.Txns, txn)
		return
	}
	if wasInvoked && process != "" {
		r.fail(line, "process %s starts a transaction before the one from line %d has ended", process, invocation.Line)
	}
	txn.Outcome = Unknown
	txn.Started = txn.Ended
	r.invoked[process] = txn
}

func (r *reader) setCapacity(line int, text string) {
	capacity, err := strconv.Atoi(text)
	if err != nil || capacity < 1 || r.history.Capacity != 0 && r.history.Capacity != capacity {
		r.fail(line, "%s must be a positive number, and the same in every entry", capacityField)
	}
	r.history.Capacity = capacity
}

func holdsOps(v value) bool { return v.isList() && len(v.items) > 0 && len(v.items[0].items) == 3 }

// ops converts the value of an entry. It keeps what the reads returned only if withReads is set.
func (r *reader) ops(line int, list value, withReads bool) []Op {
	if !list.isList() {
		r.fail(line, "the value of a transaction must be a list of operations, such as [[:append 1 2] [:r 1 [2]]]")
	}
	ops := make([]Op, len(list.items))
	for i, op := range list.items {
		if !op.isList() || len(op.items) != 3 {
			r.fail(line, "operation %d is not of the form [:append key element] or [:r key list]", i+1)
			break
		}
		ops[i] = r.op(line, op.items, withReads)
		if r.hasLists && r.history.Registers {
			r.fail(line, "operation %d mixes lists with registers; a history must be of one kind", i+1)
		}
		if r.hasAppends && r.history.Reservations {
			r.fail(line, "operation %d mixes appends with reservations; a history must be of one kind", i+1)
		}
	}
	return ops
}

// op converts a function, a key and an argument, and notes which workload they belong to.
func (r *reader) op(line int, parts []value, withReads bool) Op {
	op := Op{Key: r.atom(line, parts[1])}
	var read []value
	switch f, argument := parts[0].name(), parts[2]; {
	case f == "append" || f == "w" || f == "write":
		op.Write = true
		op.Element = r.atom(line, argument)
		r.hasLists = r.hasLists || f == "append"
		r.hasAppends = r.hasAppends || f == "append"
		r.history.Registers = r.history.Registers || f != "append"
	case f == "reserve":
		op.Write = true
		op.Element = r.atom(line, argument)
		r.hasLists = true
		r.history.Reservations = true
	case f != "r" && f != "read":
		r.fail(line, "the operation %q is of another workload; %s", f, knownWorkloads)
	case argument.isList():
		r.hasLists = true
		read = argument.items
	case !argument.isNil():
		r.history.Registers = true
		read = []value{argument}
	}
	if withReads {
		op.List = make([]Atom, len(read))
		for i, element := range read {
			op.List[i] = r.atom(line, element)
		}
	}
	return op
}

func (r *reader) atom(line int, v value) Atom {
	if v.isNil() || v.isList() || v.isMap() || v.items != nil {
		r.fail(line, "a key or an element must be a number, a string or a keyword")
		return 0
	}
	if c := v.text[0]; '0' <= c && c <= '9' {
		if n, err := strconv.ParseInt(strings.TrimSuffix(v.text, "N"), 10, 64); err == nil {
			return Atom(n)
		}
	}
	if r.atoms[v.text] == 0 {
		text := strings.Clone(v.text)
		r.history.atoms = append(r.history.atoms, text)
		r.atoms[text] = -Atom(len(r.history.atoms))
	}
	return r.atoms[v.text]
}
