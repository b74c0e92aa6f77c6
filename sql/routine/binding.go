package routine

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// binding makes the variables that one query reads its parameters. It implements bind.Variables.
type binding struct {
	scope      *plpgsql.Scope
	definition *catalog.Source
	// frame is the call that last used the query. Binding looks at the fields of its records.
	frame *frame
	// These have an entry for each parameter. fields holds those that a record had when it was bound.
	slots  []int
	types  []*types.Type
	fields [][]types.Field
	// hasRecords spares most queries the comparison of fields.
	hasRecords bool
}

func (b *binding) Named(parts []string) (bind.Variable, int) {
	if len(parts) == 0 {
		return bind.Variable{}, 0
	}
	v, used := b.scope.Lookup(parts, b.frame.isRecord)
	if v == nil {
		return bind.Variable{}, 0
	}
	param := slices.Index(b.slots, v.Slot)
	t := b.frame.variables[v.Slot]
	if param < 0 {
		param = len(b.slots)
		b.slots = append(b.slots, v.Slot)
		b.types = append(b.types, t.Type)
		b.fields = append(b.fields, nil)
		b.hasRecords = b.hasRecords || t.Type == types.RecordType
	}
	b.types[param] = b.frame.current(t.Type)
	b.fields[param] = b.frame.fieldsOf(v.Slot)
	collation := cmp.Or(t.collation, b.frame.collation)
	return bind.Variable{Param: param, Type: b.types[param], Typmod: t.typmod, Fields: b.fields[param], Collation: collation}, used
}

func (b *binding) Numbered(n int) (bind.Variable, bool) {
	v, used := b.Named([]string{"$" + strconv.Itoa(n)})
	return v, used > 0
}

func (b *binding) Types() []*types.Type { return slices.Clip(b.types) }

func (b *binding) Definition() *catalog.Source { return b.definition }

func (b *binding) TransitionTable(name string) *catalog.Relation {
	return b.frame.transitionTable(name)
}

func (b *binding) Precedence() bind.Precedence {
	setting, _ := b.frame.session.Show("plpgsql.variable_conflict")
	switch conflict := cmp.Or(b.frame.program.Conflict, setting); {
	case conflict == "use_column" || b.frame.routine.Language == catalog.LanguageSQL:
		return bind.PreferColumn
	case conflict == "use_variable":
		return bind.PreferVariable
	}
	return bind.RefuseConflict
}

// suits reports whether a call's records have the fields that the query was bound with.
func (b *binding) suits(f *frame) bool {
	if !b.hasRecords {
		return true
	}
	sameField := func(x, y types.Field) bool {
		return x.Name == y.Name && sameType(x.Type, y.Type) && x.Collation.Same(y.Collation)
	}
	for param, slot := range b.slots {
		if b.types[param] == types.RecordType && !slices.EqualFunc(b.fields[param], f.fieldsOf(slot), sameField) {
			return false
		}
	}
	return true
}

// valuesIn returns the value of each parameter in a call.
func (b *binding) valuesIn(f *frame) []types.Value {
	params := make([]types.Value, len(b.slots))
	for i, slot := range b.slots {
		params[i] = f.values[slot]
	}
	return params
}
