package syscat

import (
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerLookups(reg registrar) {
	reg.scalar("format_type(oid, int4) text nullable", formatType)
	reg.scalar("pg_get_serial_sequence(text, text) text", serialSequence)
	reg.scalar("pg_table_is_visible(oid) bool", tableIsVisible)
	reg.scalar("pg_type_is_visible(oid) bool", func(c call) (any, error) {
		t := c.cat.Type(c.oid(0))
		if t == nil {
			return nil, nil
		}
		if isArray(t) {
			t = t.Elem
		}
		return c.cat.Lookup(catalog.TypeNames, "", t.Name) == t.OID, nil
	})
	reg.scalar("pg_opclass_is_visible|pg_opfamily_is_visible(oid) bool", opclassIsVisible)
	reg.scalar("pg_operator_is_visible(oid) bool", operatorIsVisible)
	for _, t := range []*types.Type{
		types.Regclass, types.Regtype, types.Regnamespace, types.Regrole, types.Regproc, types.Regprocedure,
		types.Regoper, types.Regoperator, types.Regcollation,
	} {
		reg.scalar("to_"+t.Name+"(text) "+t.Name, func(c call) (any, error) {
			oid, err := c.Names().ObjectOID(t, c.args[0].Str())
			if err != nil && t == types.Regtype && pgerr.Is(err, pgerr.SyntaxError) || pgerr.Is(err, pgerr.InsufficientPrivilege) {
				return nil, err
			}
			return when(err == nil, oid), nil
		})
	}
	reg.scalar("pg_my_temp_schema() oid", func(c call) (any, error) { return c.cat.Temporary, nil })
	reg.scalar("pg_is_other_temp_schema(oid) bool", func(c call) (any, error) {
		schema := c.cat.Schema(c.oid(0))
		return schema != nil && schema.Temporary && schema.OID != c.cat.Temporary, nil
	})
	reg.scalar("pg_encoding_to_char(int4) name", func(c call) (any, error) {
		return choose(c.args[0].Int() == utf8Encoding, "UTF8", ""), nil
	})
	reg.scalar("pg_char_to_encoding(name) int4", func(c call) (any, error) {
		return choose(strings.EqualFold(strings.ReplaceAll(c.args[0].Str(), "-", ""), "utf8"), utf8Encoding, -1), nil
	})
	reg.scalar("getdatabaseencoding() name", always("UTF8"))
	reg.scalar("pg_tablespace_location(oid) text", always(""))
	reg.scalar("pg_sequence_last_value(regclass) int8", func(c call) (any, error) {
		r := c.cat.Relation(c.oid(0))
		if r == nil || r.Sequence == nil || !c.cat.Holds(r) || !c.cat.User.May(acl.Select|acl.Usage, r) {
			return nil, nil
		}
		state, err := c.SequenceState(r)
		return when(state.Called, state.Last), err
	})
	reg.set("pg_get_sequence_data(regclass) record", "last_value:int8=null is_called:bool=null", sequenceData)
	reg.set("pg_sequence_parameters(oid) record",
		"start_value:int8 minimum_value:int8 maximum_value:int8 increment:int8 cycle_option:bool cache_size:int8 data_type:oid",
		sequenceParameters)
	reg.set("pg_options_to_table(_text) record", "option_name:text option_value:text", func(c call, s *scan) {
		for _, option := range c.args[0].Array().Elems {
			if !option.IsNull() {
				name, value, has := strings.Cut(option.Str(), "=")
				s.add(row{"option_name": name, "option_value": when(has, value)})
			}
		}
	})
	reg.set("information_schema._pg_expandarray(anyarray) record", "x:anyelement n:int4", func(c call, s *scan) {
		for i, v := range c.args[0].Array().Elems {
			s.add(row{"x": v, "n": i + 1})
		}
	})
}

func formatType(c call) (any, error) {
	switch t := c.cat.Type(c.oid(0)); {
	case c.args[0].IsNull():
		return nil, nil
	case t == nil:
		return choose(c.oid(0) == 0, "-", "???"), nil
	case c.args[1].IsNull():
		name, _ := c.Names().ObjectName(types.Regtype, t.OID)
		return name, nil
	default:
		return c.cat.TypeName(t, int32(c.args[1].Int())), nil
	}
}

func tableIsVisible(c call) (any, error) {
	r, oid := relationOf(c.cat, c.oid(0)), c.oid(0)
	switch {
	case r != nil && r.OID == oid:
		return c.cat.Lookup(catalog.RelationNames, "", r.Name) == oid, nil
	case r != nil && r.Index(oid) != nil:
		return c.cat.Lookup(catalog.RelationNames, "", r.Index(oid).Name) == oid, nil
	}
	return nil, nil
}

func opclassIsVisible(c call) (any, error) {
	if class := opclassWithOID(c.cat, c.oid(0)); class != nil {
		return c.cat.Sees(class.Extension), nil
	}
	return nil, nil
}

func operatorIsVisible(c call) (any, error) {
	if o := c.cat.Operator(c.oid(0)); o != nil {
		return c.cat.OperatorIsVisible(o), nil
	}
	for _, p := range c.cat.Registry.NumberedOperators() {
		if p.OID == c.oid(0) {
			return c.cat.Sees(p.Extension), nil
		}
	}
	return nil, nil
}

func serialSequence(c call) (any, error) {
	oid, err := c.Names().ObjectOID(types.Regclass, c.args[0].Str())
	r := c.cat.Relation(oid)
	if r == nil {
		return nil, err
	}
	position, err := columnNamed(r, c.args[1].Str())
	if err != nil {
		return nil, err
	}
	if sequence := ownedSequence(c.cat, r, position); sequence != nil {
		return c.cat.Qualified(sequence.Parent, sequence.Name), nil
	}
	return nil, nil
}

func sequenceData(c call, s *scan) {
	r := c.cat.Relation(c.oid(0))
	if r == nil || r.Sequence == nil || !c.cat.Holds(r) || !c.cat.User.May(acl.Select, r) {
		s.add(row{})
		return
	}
	state, err := c.SequenceState(r)
	s.err = err
	s.add(row{"last_value": state.Last, "is_called": state.Called})
}

func sequenceParameters(c call, s *scan) {
	r := relationOf(c.cat, c.oid(0))
	if r == nil || r.Sequence == nil {
		s.err = pgerr.New(pgerr.UndefinedTable, "sequence with OID %d does not exist", c.oid(0))
		return
	}
	s.err = c.cat.User.Require(acl.OnSequence, r)
	q := r.Sequence
	s.add(row{
		"start_value": q.Start, "minimum_value": q.Min, "maximum_value": q.Max, "increment": q.Increment,
		"cycle_option": q.Cycle, "cache_size": q.Cache, "data_type": q.Type,
	})
}

func columnNamed(r *catalog.Relation, name string) (int, error) {
	if position := r.ColumnIndex(name); position >= 0 {
		return position, nil
	}
	return 0, pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, r.Name)
}

func ownedSequence(cat *catalog.Path, r *catalog.Relation, position int) *catalog.Relation {
	column := catalog.Use{OID: r.OID, Attnum: position + 1}
	for object := range cat.Dependents(r.OID) {
		if q, ok := object.(*catalog.Relation); ok && q.Sequence != nil && q.Sequence.Owner == column {
			return q
		}
	}
	return nil
}

// identitySequence returns that of an identity column, which in a partition is the topmost table's.
func identitySequence(cat *catalog.Path, r *catalog.Relation, position int) *catalog.Relation {
	name := r.Columns[position].Name
	for _, ancestor := range cat.Ancestors(r) {
		if ancestor.Columns[ancestor.ColumnIndex(name)].Identity != "" {
			r = ancestor
		}
	}
	return ownedSequence(cat, r, r.ColumnIndex(name))
}

// isIdentity reports whether a sequence is part of an identity column.
func isIdentity(cat *catalog.Path, q *catalog.Sequence) bool {
	r := cat.Relation(q.Owner.OID)
	return r != nil && q.Owner.Attnum > 0 && r.Columns[q.Owner.Attnum-1].Identity != ""
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
