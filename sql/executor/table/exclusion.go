package table

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/indexam/terms"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// The index of an exclusion constraint is inverted. Beside the entries that queries read, it has claims, for each row
// without a NULL key. A claim's key is the file node's prefix, claimMarker, the row's group, a term of the searched key,
// a hash of all the keys, and the row's key columns. Its value has the length of those columns, and the keys.
//
// A group is a hash of the keys that are compared by =. Only rows of one group can conflict.
//
// Invariant: of two conflicting rows, the one that claims later finds the other's claim, committed or not. A writer searches
// under the group's latch, and claims under it if there is no rival. Otherwise it waits for the rival and tries again or, if
// the constraint is deferrable, claims anyway and searches again when that is due. So the first writer never waits, and wins.

// claimMarker is above the number of any key.
const claimMarker = 0xF0

// exclusion is an exclusion constraint.
type exclusion struct {
	table *catalog.Relation
	*plan.Index
	// searched is the key whose terms narrow down a group, or -1.
	searched int
}

func newExclusion(r *catalog.Relation, ix *plan.Index) *exclusion {
	x := &exclusion{table: r, Index: ix, searched: -1}
	for i, op := range ix.Exclusion {
		if op.Name != "=" && (x.searched < 0 || ix.Exclusion[x.searched].Name == "<>") {
			x.searched = i
		}
	}
	return x
}

// hash hashes the keys that are compared by =, or else all.
func (x *exclusion) hash(values []types.Value, all bool) []byte {
	var keys []byte
	for i, key := range x.Terms {
		if all || x.Exclusion[i].Name == "=" {
			keys = key.Type.AppendKey(keys, values[i], types.KeyOrder{Collator: key.Collator.Equality()})
		}
	}
	return binary.BigEndian.AppendUint64(nil, xxhash.Sum64(keys))
}

// group returns what starts the claims of the rows that could conflict with one.
func (x *exclusion) group(values []types.Value) string {
	return string(slices.Concat(Prefix(x.FileNode), []byte{claimMarker}, x.hash(values, false)))
}

// claims returns a row's claims, without its key columns.
func (x *exclusion) claims(env function.Env, values []types.Value) (claims []string, err error) {
	if slices.ContainsFunc(values, types.Value.IsNull) {
		return nil, nil
	}
	claims = []string{""}
	if x.searched >= 0 {
		claims, err = x.Terms[x.searched].Terms(env, values[x.searched])
	}
	group, hash := x.group(values), string(x.hash(values, true))
	for i, term := range claims {
		claims[i] = group + term + hash
	}
	return claims, err
}

// valuesOf returns the keys that a claim holds.
func (x *exclusion) valuesOf(claim txn.Entry) []types.Value {
	_, n := binary.Uvarint(claim.Value)
	rest := claim.Value[n:]
	values := make([]types.Value, len(x.Terms))
	for i, key := range x.Terms {
		values[i], rest = types.DecodeValue(rest)
		values[i] = key.Type.FromColumn(values[i])
	}
	return values
}

// findRival searches for a claim that conflicts with some keys, apart from those of the row with the key columns own.
func (x *exclusion) findRival(env function.Env, view *txn.View, values []types.Value, own []byte) (*txn.Rival, error) {
	q := terms.Everything
	if i := x.searched; i >= 0 {
		var err error
		q, err = x.Terms[i].Query(env, terms.Condition{Operator: x.Exclusion[i].Name, Value: values[i], Type: x.Terms[i].Type})
		if err != nil || q.IsNothing() {
			return nil, err
		}
	}
	if q.IsEverything() {
		q = terms.Query{Op: terms.Term} // the empty term starts every other
	}
	var spans []txn.Span
	for _, leaf := range q.Within(x.group(values)).Leaves() {
		start, end := leaf.Bounds()
		spans = append(spans, txn.Span{Place: placeOfAll(x.table), Start: start, End: end})
	}
	return view.FindRival(spans, func(claim txn.Entry) bool {
		for i, other := range x.valuesOf(claim) {
			if !x.Terms[i].Clash(x.Exclusion[i].Name, values[i], other) {
				return false
			}
		}
		return !bytes.Equal(rowColumns(claim), own)
	})
}

func (x *exclusion) rowOf(claim txn.Entry) txn.Ref { return RowOfTerm(x.table, claim) }

// violation is the error for keys that conflict with a claim. The user sees them only with the right to read them.
func (x *exclusion) violation(conn Namer, style *types.Style, values []types.Value, claim txn.Entry, building bool) error {
	cat, ix := conn.Catalog(), x.Index.Index
	ts := make([]*types.Type, len(x.Exprs))
	for i, e := range x.Exprs {
		ts[i] = e.Type
	}
	names := conn.KeyNames(x.table, ix)
	key, other := KeyText(style, names, ts, values), KeyText(style, names, ts, x.valuesOf(claim))
	message, shown, hidden := `conflicting key value violates exclusion constraint "%s"`,
		"Key "+key+" conflicts with existing key "+other+".", "Key conflicts with existing key."
	if building {
		message, shown, hidden = `could not create exclusion constraint "%s"`,
			"Key "+other+" conflicts with key "+key+".", "Key conflicts exist."
	}
	err := Violation(pgerr.ExclusionViolation, cat.Schema(x.table.Parent).Name, x.table, ix.Name, message, ix.Name)
	if cat.User.MayBeShown(x.table, ix.KeyColumns()...) {
		return err.WithDetail("%s", shown)
	}
	return err.WithDetail("%s", hidden)
}

// CheckExclusion runs a CheckExclusion event of a table's index. view must read the newest commits.
func (e *Event) CheckExclusion(env function.Env, conn Namer, view *txn.View, r *catalog.Relation, ix *plan.Index) error {
	own, found, err := view.Get(e.Row.Place, e.Row.Key, false)
	if err != nil || !found { // the row has gone, or has other keys
		return err
	}
	x := newExclusion(r, ix)
	values := x.valuesOf(own)
	for {
		rival, err := x.findRival(env, view, values, rowColumns(own))
		if rival == nil || err != nil {
			return err
		}
		stands, err := view.Stands(rival, x.rowOf)
		if err != nil {
			return err
		}
		if stands {
			return x.violation(conn, env.Style(), values, rival.Entry, false)
		}
	}
}
