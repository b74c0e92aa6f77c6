package jsonpath

import (
	"errors"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/json"
)

// Query applies paths to a document.
type Query struct {
	Document json.Binary
	// Variable returns the value of $name, which has no JSON if there is none. Its error ends the query.
	Variable func(name string) (Item, error)
	// Hold is told the bytes of memory that the query holds. Its error ends the query.
	Hold func(bytes int64) error
	// Interrupted and Locale must be the same for every run of a Path, which keeps its compiled patterns.
	Interrupted func() error
	Locale      locale.Locale
	Settings    *datetime.Settings
	// UsesZone allows the conversions and comparisons that depend on the time zone of Settings.
	UsesZone bool
}

// Items returns the items that a path selects. mismatch says that the document does not fit the path. Callers may
// suppress it, and found then holds the items from before the mismatch.
func (q *Query) Items(p *Path) (found []Item, mismatch, err error) {
	defer pgerr.Catch(&err)
	found, mismatch = q.start(p).collect(p.root, keepArrays)
	return found, mismatch, nil
}

// Exists reports whether a path selects any item. mismatch is as for Items.
func (q *Query) Exists(p *Path) (exists bool, mismatch, err error) {
	defer pgerr.Catch(&err)
	exists, mismatch = q.start(p).exists(p.root)
	return exists, mismatch, nil
}

// run is the state of one evaluation.
type run struct {
	*Query
	strict bool
	// ignoreStructuralErrors makes an accessor that does not fit its item give no items, rather than an error.
	ignoreStructuralErrors bool
	current                Item  // the value of @
	last                   int   // the value of last
	held                   int64 // the bytes of the lists that are in use
	// objectIDs has the objects outside the document that .keyvalue() has met, and identified the bytes that they take.
	objectIDs  map[*byte]int64
	identified int64
}

func (q *Query) start(p *Path) *run {
	return &run{Query: q, strict: p.strict, ignoreStructuralErrors: !p.strict}
}

// checkpoint lets the caller cancel the query or limit its memory.
func (r *run) checkpoint() {
	pgerr.Check(r.Interrupted())
	pgerr.Check(r.Hold(r.held + r.identified))
}

const (
	// maxItems bounds each list of items.
	maxItems = 1 << 24
	// itemBytes is what an item takes in a list that is growing.
	itemBytes = 64
)

// What collect does with an array in lax mode.
const keepArrays, unwrapArrays = false, true

// collect returns the items of an expression. They count as held until the caller resets r.held.
func (r *run) collect(n *node, unwrap bool) (found []Item, err error) {
	keep := func(it Item) error {
		if len(found) == maxItems {
			pgerr.Raise(pgerr.New(pgerr.ProgramLimitExceeded, "a step of a jsonpath gives more than %d items", maxItems))
		}
		found = append(found, it)
		r.held += itemBytes
		if _, shared := offsetIn(r.Document, it.JSON); !shared {
			r.held += int64(len(it.JSON))
		}
		r.checkpoint()
		return nil
	}
	err = r.eval(n, func(it Item) error {
		if unwrap {
			return r.unwrapped(it, keep)
		}
		return keep(it)
	})
	return found, err
}

// errFound stops an evaluation that needs only one item.
var errFound = errors.New("an item was found")

// exists reports whether an expression gives any item. In strict mode it goes on to the end, in case that fails.
func (r *run) exists(n *node) (found bool, err error) {
	if !r.strict && (n.op == opPlus || n.op == opMinus) { // as in PostgreSQL, other items are passed over here
		defer r.release(r.held)
		operands, err := r.collect(n.args[0], unwrapArrays)
		for _, it := range operands {
			found = found || it.is(json.Number)
		}
		return found, err
	}
	err = r.eval(n, func(Item) error {
		found = true
		if r.strict {
			return nil
		}
		return errFound
	})
	if errors.Is(err, errFound) {
		return true, nil
	}
	return found, err
}

// release forgets the lists that were collected since r.held had the given value.
func (r *run) release(held int64) { r.held = held }
