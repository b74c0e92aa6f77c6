package escrow

import (
	"maps"
	"slices"
	"strings"

	"github.com/txdb/txdb/mvcc"
)

// Estimates of memory, beside keys, values and amounts.
const (
	rowBytes  = 400
	stepBytes = 96
)

// Holder is the reservations of one transaction. One goroutine at a time uses it.
type Holder struct {
	ledger *Ledger
	rows   map[string]*Row
	// log has an entry for each row and subtransaction that reserved in it, in order.
	log   []logEntry
	bytes int
}

type logEntry struct {
	row    *Row
	subtxn uint32
}

// Position is a point in a transaction.
type Position struct{ Statement, Subtxn uint32 }

// Row is what one transaction has reserved in one row.
type Row struct {
	Key   string
	Place mvcc.Place

	account *account
	steps   []step // never empty between calls
	bytes   int    // apart from the steps
}

// step is the state of a Row after one statement.
type step struct {
	Position
	sum Delta
	// earlier holds the sums that a rollback to a savepoint could bring back.
	earlier Range
	// written says that the transaction has gone on to write the row, with sum in it.
	written bool
	bytes   int // what it has added to Holder.bytes
}

func (s *step) outcomes() Range { return s.earlier.Including(s.sum) }

// NewHolder returns a holder without reservations.
func (l *Ledger) NewHolder() *Holder { return &Holder{ledger: l, rows: map[string]*Row{}} }

// Bytes estimates the memory that the reservations take.
func (h *Holder) Bytes() int { return h.bytes }

// Find returns the reservations in a row, or nil.
func (h *Holder) Find(key []byte) *Row { return h.rows[string(key)] }

// Pending returns, by rising key, the rows that the transaction has reserved in and not written.
func (h *Holder) Pending() []*Row {
	rows := slices.DeleteFunc(slices.Collect(maps.Values(h.rows)), (*Row).Written)
	slices.SortFunc(rows, func(a, b *Row) int { return strings.Compare(a.Key, b.Key) })
	return rows
}

// Request asks for a reservation.
type Request struct {
	Key   []byte
	Place mvcc.Place
	Delta Delta
	At    Position
	// Load reads the row's newest version.
	Load func() (Version, error)
	// Admit refuses the request unless the row may have anything in the range added. It must not wait for a transaction.
	Admit func(Version, Range) error
}

// Reserve makes a reservation, if it is admitted.
func (h *Holder) Reserve(req Request) error {
	r := h.Find(req.Key)
	if r == nil {
		r = &Row{Key: string(req.Key), Place: req.Place}
		r.account = h.ledger.join(r.Key)
	}
	before := r.last()
	next := step{Position: req.At, sum: before.sum.Plus(req.Delta), earlier: before.earlier}
	if before.Subtxn != req.At.Subtxn {
		next.earlier = before.outcomes()
	}
	newest, err := r.account.admit(&req, &before, &next)
	isNew := len(r.steps) == 0
	switch {
	case err != nil && isNew:
		h.ledger.leave(r.Key, r.account)
		return err
	case err != nil:
		return err
	case isNew:
		r.bytes = rowBytes + len(r.Key) + len(newest.Value)
		h.bytes += r.bytes
		h.rows[r.Key] = r
	}
	h.push(r, next)
	return nil
}

// admit replaces one holder's step by its next, if the request is admitted.
func (a *account) admit(req *Request, before, next *step) (Version, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.load(req.Load); err != nil {
		return Version{}, err
	}
	others := a.pending.minus(before.outcomes())
	if err := req.Admit(a.newest, others.Shifted(next.sum)); err != nil {
		return Version{}, err
	}
	a.pending = others.Plus(next.outcomes())
	return a.newest, nil
}

// load needs a.mu held.
func (a *account) load(read func() (Version, error)) error {
	if a.newest.Commit != 0 {
		return nil
	}
	newest, err := read()
	if err == nil {
		a.newest = newest
	}
	return err
}

// Restore brings back the sum of a prepared transaction, which was admitted before a restart. Row.Load must precede its commit.
func (h *Holder) Restore(key []byte, place mvcc.Place, sum Delta) {
	r := &Row{Key: string(key), Place: place}
	r.account = h.ledger.join(r.Key)
	h.rows[r.Key] = r
	h.push(r, step{sum: sum})
	r.replaceRange(Range{})
}

// ForgetSavepoints gives back the escrow that only a rollback to a savepoint could need. None may follow.
func (h *Holder) ForgetSavepoints() {
	for _, r := range h.rows {
		last := &r.steps[len(r.steps)-1]
		before := last.outcomes()
		last.earlier = Range{}
		r.replaceRange(before)
	}
}

// NoteWritten records that the transaction has written a row, with its reservations in it.
func (h *Holder) NoteWritten(r *Row, at Position) {
	last := r.last()
	last.Position = at
	last.written = true
	h.push(r, last)
}

func (h *Holder) push(r *Row, s step) {
	if len(r.steps) == 0 || r.last().Subtxn != s.Subtxn {
		h.log = append(h.log, logEntry{r, s.Subtxn})
	}
	s.bytes = stepBytes + s.sum.bytes() + s.earlier.Low.bytes() + s.earlier.High.bytes()
	r.steps = append(r.steps, s)
	h.bytes += s.bytes
}

// Compact keeps a transaction that reserves in one row many times from growing. It forgets the row's last step but
// two, unless a rollback could return to it or, by isOpen, some statement in the given range of numbers may yet read.
func (h *Holder) Compact(r *Row, isOpen func(first, last uint32) bool) {
	i := len(r.steps) - 3
	if i < 0 || r.steps[i].Subtxn != r.steps[i+1].Subtxn || isOpen(r.steps[i].Statement, r.steps[i+1].Statement) {
		return
	}
	h.bytes -= r.steps[i].bytes
	r.steps = slices.Delete(r.steps, i, i+1)
}

// RollbackTo undoes the reservations of the given subtransaction and later ones. Rolling back to 0 empties the holder.
func (h *Holder) RollbackTo(subtxn uint32) {
	for len(h.log) > 0 && h.log[len(h.log)-1].subtxn >= subtxn {
		h.undo(h.log[len(h.log)-1].row, subtxn)
		h.log = slices.Delete(h.log, len(h.log)-1, len(h.log))
	}
}

func (h *Holder) undo(r *Row, subtxn uint32) {
	if len(r.steps) == 0 {
		return
	}
	last := r.last()
	for len(r.steps) > 0 && r.last().Subtxn >= subtxn {
		h.bytes -= r.last().bytes
		r.steps = r.steps[:len(r.steps)-1]
	}
	r.replaceRange(last.outcomes())
	if len(r.steps) == 0 {
		h.bytes -= r.bytes
		delete(h.rows, r.Key)
		h.ledger.leave(r.Key, r.account)
	}
}
