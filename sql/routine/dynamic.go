package routine

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// dynamic is the text of an EXECUTE, parsed, and the values of its USING. It implements bind.Variables.
type dynamic struct {
	frame      *frame
	text       string
	statements []*pg.RawStmt
	types      []*types.Type
	values     []types.Value
	memory     quota.Claim
}

func (*dynamic) Named([]string) (bind.Variable, int) { return bind.Variable{}, 0 }
func (*dynamic) Precedence() bind.Precedence         { return bind.PreferColumn }
func (*dynamic) Definition() *catalog.Source         { return nil }
func (d *dynamic) Types() []*types.Type              { return d.types }

func (d *dynamic) TransitionTable(name string) *catalog.Relation {
	return d.frame.transitionTable(name)
}

func (d *dynamic) Numbered(n int) (bind.Variable, bool) {
	if n < 1 || n > len(d.types) {
		return bind.Variable{}, false
	}
	v := bind.Variable{Param: n - 1, Type: d.types[n-1], Typmod: -1}
	if value := d.values[n-1]; v.Type == types.RecordType && !value.IsNull() {
		v.Fields = value.Record().Fields
	}
	return v, true
}

func (f *frame) dynamicOf(source plpgsql.Source) (*dynamic, error) {
	sql, err := f.required(source.Dynamic, types.Text, "query string argument of EXECUTE is null")
	if err != nil {
		return nil, err
	}
	d := &dynamic{frame: f, text: sql.Str()}
	f.lastUsing = f.lastUsing[:0]
	for _, expression := range source.Using {
		value, err := f.evaluate(expression)
		if err != nil {
			return nil, err
		}
		f.lastUsing = append(f.lastUsing, value)
		d.types = append(d.types, value.of)
		d.values = append(d.values, value.Value)
	}
	if err := d.memory.Resize(f.session.Memory(), parser.Footprint(d.text)); err != nil {
		return nil, err
	}
	d.statements, err = parser.Parse(d.text)
	if err != nil {
		d.memory.Release()
		return nil, inQuery(d.text, err)
	}
	return d, nil
}
