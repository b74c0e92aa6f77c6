package operator

import (
	"cmp"
	"strings"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
)

// virtualScan reads a sequence or a system table.
func (p *Program) virtualScan(n *plan.Scan, emit step) step {
	t := n.Table
	deliver := func(row ...types.Value) error {
		if err := p.Env.Interrupted(); err != nil {
			return err
		}
		slots := p.Slots[t.First:t.Col(len(t.Columns))]
		copied := copy(slots, row)
		clear(slots[copied:])
		return emit()
	}
	if t.System == nil {
		return func() error {
			row, err := p.conn.SequenceRow(t.Relation)
			if err != nil {
				return err
			}
			return deliver(row...)
		}
	}
	read := func(scan catalog.SystemScan, visit func(row ...types.Value) error) error {
		if err := p.conn.RequireLeader(); err != nil {
			return err
		}
		scan.Env = p.Env
		scan.Catalog = p.conn.Catalog()
		return t.System.Rows(scan, visit)
	}
	readAll := func() error { return read(catalog.SystemScan{}, deliver) }
	if n.KeyColumn == "" {
		return readAll
	}
	col := t.Col(t.ColumnIndex(n.KeyColumn))
	keys := p.systemKeys(n, col)
	keyType := p.columns.Info[col].Type
	return func() error {
		values, err := keys()
		if eval.Deferrable(err) { // the filter raises it again, for a row that it does not reject
			return readAll()
		}
		if err != nil {
			return err
		}
		for _, v := range values {
			err := read(catalog.SystemScan{Key: n.KeyColumn, Value: v}, func(row ...types.Value) error {
				// The table may return more rows than those with the key, and each must come only once.
				if have := row[col-t.First]; have.IsNull() || keyType.Compare(have, v) != 0 {
					return nil
				}
				return deliver(row...)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// systemKeys compiles the search for the values of col by which to read a system table.
func (p *Program) systemKeys(n *plan.Scan, col plan.Col) func() ([]types.Value, error) {
	if n.NameFilter == nil {
		match := n.Range.Equal[0]
		key := p.Compile(match.Value)
		return func() ([]types.Value, error) {
			v, err := key()
			if err != nil || v.IsNull() {
				return nil, err
			}
			if match.Any {
				return table.SortedSet(p.columns.Info[col].Type, v), nil
			}
			return []types.Value{v}, nil
		}
	}
	filter := p.Compile(n.NameFilter)
	pattern := p.Compile(cmp.Or(n.NamePattern, plan.Constant(types.Text, types.NewString("%"))))
	return func() (keys []types.Value, _ error) {
		like, err := pattern()
		if err != nil || like.IsNull() {
			return nil, err
		}
		prefix := like.Str()[:strings.IndexAny(like.Str()+"%", `%_\`)]
		for _, name := range p.conn.Catalog().RelationNames(prefix) {
			p.Slots[col] = types.NewString(name)
			// The table may have no row with this name, so an error is left for the scan's own filter to raise.
			if passed, err := filter(); err != nil || !passed.IsNull() && passed.Bool() {
				keys = append(keys, types.NewString(name))
			}
		}
		return keys, nil
	}
}
