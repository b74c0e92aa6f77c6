package ddl

import (
	"math"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/sequence"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func (d runner) createSequence(n *pg.CreateSeqStmt) {
	if r := d.newRelation(n.Sequence, catalog.KindSequence, false, n.IfNotExists); r != nil {
		d.initSequence(r, types.Int8.OID, n.Options)
		d.put(r)
	}
}

func (d runner) initSequence(r *catalog.Relation, t catalog.OID, options []*pg.Node) {
	appendColumn(r, "last_value", types.Int8, -1).NotNull = true
	appendColumn(r, "log_cnt", types.Int8, -1).NotNull = true
	appendColumn(r, "is_called", types.Bool, -1).NotNull = true
	r.Sequence = &catalog.Sequence{Type: t, Increment: 1, Cache: 1}
	d.configureSequence(r, options)
}

func (d runner) alterSequence(n *pg.AlterSeqStmt) {
	if r, _ := d.target(n.Sequence, pg.ObjectType_OBJECT_SEQUENCE, txn.ShareRowExclusive, n.MissingOk); r != nil {
		d.changeSequence(r.OID, n.Options)
	}
}

// alterSequenceAsTable takes a copy of a sequence through the subcommands that it shares with tables, apart from OWNER TO.
func (d runner) alterSequenceAsTable(r *catalog.Relation, commands []*pg.Node) {
	for _, node := range commands {
		switch n := node.GetAlterTableCmd(); n.Subtype {
		case pg.AlterTableType_AT_ChangeOwner:
		case pg.AlterTableType_AT_SetLogged, pg.AlterTableType_AT_SetUnLogged:
			r.Unlogged = n.Subtype == pg.AlterTableType_AT_SetUnLogged
		default:
			pgerr.Raise(errActionOn(r, n))
		}
	}
	d.put(r)
}

func (d runner) changeSequence(oid catalog.OID, options []*pg.Node) {
	d.lock(oid, txn.ShareRowExclusive)
	r := d.edit(oid)
	d.configureSequence(r, options)
	d.put(r)
}

func rangeOf(t catalog.OID) (lowest, highest int64) {
	switch t {
	case types.Int2.OID:
		return math.MinInt16, math.MaxInt16
	case types.Int4.OID:
		return math.MinInt32, math.MaxInt32
	case types.Int8.OID:
		return math.MinInt64, math.MaxInt64
	}
	fail(pgerr.InvalidParameterValue, "sequence type must be smallint, integer, or bigint")
	return 0, 0
}

// configureSequence applies options to a new or an existing sequence. It takes
// a new counter, so that a rollback also undoes a restart.
func (d runner) configureSequence(r *catalog.Relation, nodes []*pg.Node) {
	s, options := r.Sequence, optionsByName(nodes)
	isNew := s.Counter == 0
	// set applies a numeric option. NO MAXVALUE and the like, or reset, give the default.
	set := func(field *int64, name string, byDefault int64, reset bool) {
		if o := options[name]; o.GetArg() != nil {
			*field = pgerr.Must(types.Int8.Parse(d.Style(), optionText(o))).Int()
		} else if o != nil || reset {
			*field = byDefault
		}
	}
	wasLowest, wasHighest := rangeOf(s.Type)
	if o := options["as"]; o != nil {
		t, _, err := bind.Type(d.Context(), o.Arg.GetTypeName())
		pgerr.Check(err)
		s.Type = t.OID
	}
	lowest, highest := rangeOf(s.Type)
	set(&s.Increment, "increment", 1, false)
	set(&s.Cache, "cache", 1, false)
	from, to := int64(1), highest
	if s.Increment < 0 {
		from, to = lowest, -1
	}
	// A bound at the old type's limit moves to the new type's.
	widenMin, widenMax := options["as"] != nil && s.Min == wasLowest, options["as"] != nil && s.Max == wasHighest
	if widenMin {
		from = lowest
	}
	if widenMax {
		to = highest
	}
	set(&s.Min, "minvalue", from, isNew || widenMin)
	set(&s.Max, "maxvalue", to, isNew || widenMax)
	first := s.Max
	if s.Increment > 0 {
		first = s.Min
	}
	set(&s.Start, "start", first, isNew)
	if o := options["cycle"]; o != nil {
		s.Cycle, _ = strconv.ParseBool(optionText(o))
	}
	if o := options["owned_by"]; o != nil {
		if table := d.Catalog().Relation(s.Owner.OID); table != nil && table.Columns[s.Owner.Attnum-1].Identity != "" {
			fail(pgerr.FeatureNotSupported, "cannot change ownership of identity sequence")
		}
		s.Owner = d.sequenceOwner(r, o.Arg.GetList().Items)
	}
	state := sequence.State{Last: s.Start}
	if !isNew && options["restart"] == nil {
		state = pgerr.Must(d.Sequences().Get(s))
	}
	set(&state.Last, "restart", s.Start, false)
	validateSequence(s, state.Last, lowest, highest)
	s.Counter = d.newOID()
	if state != (sequence.State{Last: s.Start}) {
		pgerr.Check(d.Sequences().Set(s, state))
	}
}

func validateSequence(s *catalog.Sequence, position, lowest, highest int64) {
	refuse := func(when bool, format string, args ...any) {
		if when {
			fail(pgerr.InvalidParameterValue, format, args...)
		}
	}
	refuse(s.Increment == 0, "INCREMENT must not be zero")
	refuse(s.Max < lowest || s.Max > highest, "MAXVALUE (%d) is out of range for sequence data type %s", s.Max, types.ByOID(s.Type))
	refuse(s.Min < lowest || s.Min > highest, "MINVALUE (%d) is out of range for sequence data type %s", s.Min, types.ByOID(s.Type))
	refuse(s.Min >= s.Max, "MINVALUE (%d) must be less than MAXVALUE (%d)", s.Min, s.Max)
	refuse(s.Start < s.Min, "START value (%d) cannot be less than MINVALUE (%d)", s.Start, s.Min)
	refuse(s.Start > s.Max, "START value (%d) cannot be greater than MAXVALUE (%d)", s.Start, s.Max)
	refuse(position < s.Min, "RESTART value (%d) cannot be less than MINVALUE (%d)", position, s.Min)
	refuse(position > s.Max, "RESTART value (%d) cannot be greater than MAXVALUE (%d)", position, s.Max)
	refuse(s.Cache <= 0, "CACHE (%d) must be greater than zero", s.Cache)
}

func (d runner) sequenceOwner(sequence *catalog.Relation, parts []*pg.Node) catalog.Use {
	name := bind.Strings(parts)[len(parts)-1]
	if len(parts) == 1 {
		if name != "none" {
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "invalid OWNED BY option").WithHint("Specify OWNED BY table.column or OWNED BY NONE."))
		}
		return catalog.Use{}
	}
	r := d.relation(d.rangeVar(parts[:len(parts)-1]), catalog.KindTable, txn.AccessShare, func(table *catalog.Relation, _ *catalog.Index) {
		if table.Owner != sequence.Owner {
			fail(pgerr.ObjectNotInPrerequisiteState, "sequence must have same owner as table it is linked to")
		}
	})
	if r.Parent != sequence.Parent {
		fail(pgerr.ObjectNotInPrerequisiteState, "sequence must be in same schema as table it is linked to")
	}
	return catalog.Use{OID: r.OID, Attnum: column(r, name) + 1}
}

// ownedSequences returns the sequences of a table or of one of its columns.
func (d runner) ownedSequences(owner catalog.Use) (owned []*catalog.Relation) {
	for object := range d.Catalog().Dependents(owner.OID) {
		if r, ok := object.(*catalog.Relation); ok && r.Sequence != nil && (owner.Attnum == 0 || r.Sequence.Owner == owner) {
			owned = append(owned, r)
		}
	}
	return owned
}
