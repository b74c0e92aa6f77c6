package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

var serialTypes = map[string]*types.Type{
	"smallserial": types.Int2, "serial2": types.Int2, "serial": types.Int4, "serial4": types.Int4,
	"bigserial": types.Int8, "serial8": types.Int8,
}

func (d runner) columnType(n *pg.ColumnDef) (*types.Type, int32) {
	t, typmod, err := bind.Type(d.Context(), n.TypeName)
	pgerr.Check(err)
	return t, typmod
}

// namedColumn adds the column of a definition, or finds the inherited one that it is about, and returns its position.
func (a *alteration) namedColumn(n *pg.ColumnDef) (position int, serial bool) {
	if n.TypeName == nil {
		return a.partitionColumn(n), false
	}
	t, typmod := serialTypes[strings.Join(bind.Strings(n.TypeName.Names), ".")], int32(-1)
	serial = t != nil
	if !serial {
		t, typmod = a.columnType(n)
	} else if len(n.TypeName.ArrayBounds) > 0 {
		fail(pgerr.FeatureNotSupported, "array of serial is not implemented")
	}
	return a.declareColumn(n.Colname, t, typmod, a.collationRef(t, n.CollClause)), serial
}

func (a *alteration) addColumn(n *pg.ColumnDef) {
	position, serial := a.namedColumn(n)
	r, c := a.table, &a.table.Columns[position]
	conflict := func(location int32, problem string) {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, `%s for column "%s" of table "%s"`, problem, c.Name, r.Name).At(location))
	}
	hasDefault, nullable := serial, false
	a.noteDeclared(position, pg.ConstrType_CONSTR_TYPE_UNDEFINED)
	if serial {
		a.noteDeclared(position, pg.ConstrType_CONSTR_DEFAULT)
		a.addSequence(position, nil)
	}
	var last *pg.Constraint
	for _, node := range n.Constraints {
		k := node.GetConstraint()
		if k.Contype >= pg.ConstrType_CONSTR_DEFAULT && k.Contype <= pg.ConstrType_CONSTR_GENERATED {
			if hasDefault {
				conflict(k.Location, "multiple default values specified")
			}
			hasDefault = true
			a.noteDeclared(position, k.Contype)
		}
		switch k.Contype {
		case pg.ConstrType_CONSTR_NULL:
			nullable = true
		case pg.ConstrType_CONSTR_NOTNULL:
			c.NotNull = true
			c.NotNullInherited = false
		case pg.ConstrType_CONSTR_DEFAULT:
			a.later = append(a.later, func() { a.setDefault(position, k.RawExpr) })
		case pg.ConstrType_CONSTR_IDENTITY:
			a.addIdentity(position, k)
		case pg.ConstrType_CONSTR_GENERATED:
			a.setGenerated(position, k.RawExpr)
		case pg.ConstrType_CONSTR_CHECK, pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE, pg.ConstrType_CONSTR_FOREIGN:
			last = proto.Clone(k).(*pg.Constraint)
			last.Keys = []*pg.Node{pg.MakeStrNode(c.Name)}
			last.FkAttrs, a.constraints = last.Keys, append(a.constraints, last)
		default:
			setTiming(last, k)
		}
		if nullable && c.NotNull && !c.NotNullInherited {
			conflict(k.Location, "conflicting NULL/NOT NULL declarations")
		}
	}
	if !a.creating() {
		a.later = append(a.later, func() { a.fillColumn(position) })
	}
}

// setTiming applies DEFERRABLE or one of its relatives to the constraint before it.
func setTiming(c, attribute *pg.Constraint) {
	if c == nil || c.Contype == pg.ConstrType_CONSTR_CHECK {
		pgerr.Raise(pgerr.New(pgerr.SyntaxError, "misplaced DEFERRABLE clause").At(attribute.Location))
	}
	switch attribute.Contype {
	case pg.ConstrType_CONSTR_ATTR_DEFERRABLE:
		c.Deferrable = true
	case pg.ConstrType_CONSTR_ATTR_DEFERRED:
		c.Deferrable = true
		c.Initdeferred = true
	case pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE:
		if c.Initdeferred {
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "constraint declared INITIALLY DEFERRED must be DEFERRABLE").At(attribute.Location))
		}
	}
}

// fillColumn gives an added column its value in existing rows: one value kept
// in the descriptor if it is the same for all, and otherwise by a rewrite.
func (a *alteration) fillColumn(position int) {
	c := &a.table.Columns[position]
	a.rows.added[position] = *c
	if a.Catalog().Domain(c.Type) != nil { // which may have a default, or refuse a value
		a.rows.rewrite = true
		a.rows.generate[position] = c.Generated
		return
	}
	if c.Default == nil {
		return
	}
	e, columns, err := bind.Stored(a.Context(), a.table, c.Default, position)
	pgerr.Check(err)
	if c.Generated || e.Volatile() || position == 0 { // the first data format stored a row of no columns as one NULL
		a.rows.rewrite = true
		a.rows.generate[position] = c.Generated
		return
	}
	compiler := eval.Compiler{Env: a.Context().Env, Slots: make([]types.Value, len(columns.Info))}
	if v := pgerr.Must(compiler.Compile(e)()); !v.IsNull() {
		c.Missing = e.Type.AppendColumn(nil, v)
	}
}

func (a *alteration) setDefault(position int, node *pg.Node) {
	a.table.Columns[position].Default = nil
	if node == nil {
		return
	}
	source := a.define(node, bind.ForDefault, position)
	a.table.Columns[position].Default = source
	e, _, err := bind.Stored(a.Context(), a.table, source, position)
	pgerr.Check(err)
	// As in PostgreSQL, a NULL that needs no conversion is no default, unless it overrides that of a domain.
	if c := &a.table.Columns[position]; e.IsNullConst() && c.Typmod < 0 && a.Catalog().Domain(c.Type) == nil {
		c.Default = nil
	}
}

func (a *alteration) setGenerated(position int, node *pg.Node) {
	a.table.Columns[position].Generated = true
	a.later = append(a.later, func() { a.table.Columns[position].Default = a.define(node, bind.ForGeneration, position) })
}

func requireIntegerIdentity(t catalog.OID) {
	if t != types.Int2.OID && t != types.Int4.OID && t != types.Int8.OID {
		fail(pgerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
	}
}

func (a *alteration) addIdentity(position int, n *pg.Constraint) {
	requireIntegerIdentity(a.table.Columns[position].Type)
	a.table.Columns[position].Identity = catalog.Identity(n.GeneratedWhen)
	a.addSequence(position, n.Options)
}

// addSequence makes the sequence of a serial or identity column.
func (a *alteration) addSequence(position int, options []*pg.Node) {
	r, c := a.table, &a.table.Columns[position]
	name := a.chooseName(r, []string{c.Name}, "seq")
	for _, o := range options {
		if o.GetDefElem().Defname == "sequence_name" {
			name = a.rangeVar(o.GetDefElem().Arg.GetList().Items).Relname
		}
	}
	s := &catalog.Relation{Header: a.header(r.Parent, name), Kind: catalog.KindSequence, Temporary: r.Temporary, Unlogged: r.Unlogged}
	s.Owner = r.Owner
	a.initSequence(s, c.Type, options)
	a.put(s)
	s.Sequence.Owner, a.sequences = catalog.Use{OID: r.OID, Attnum: position + 1}, append(a.sequences, s)
	call := &catalog.Source{SQL: "nextval(" + types.QuoteLiteral(a.Catalog().Qualified(s.Parent, name)) + "::regclass)"}
	c.NotNull, c.Default = true, a.define(pgerr.Must(call.Expr()), bind.ForDefault, position)
}

func (a *alteration) alterColumn(n *pg.AlterTableCmd) {
	r, position := a.table, column(a.table, n.Name)
	c := &r.Columns[position]
	refuse := func(code pgerr.Code, when bool, problem string) {
		if when {
			fail(code, `column "%s" of relation "%s" %s`, c.Name, r.Name, problem)
		}
	}
	const prerequisite = pgerr.ObjectNotInPrerequisiteState
	switch n.Subtype {
	case pg.AlterTableType_AT_ColumnDefault:
		refuse(pgerr.SyntaxError, c.Identity != "", "is an identity column")
		refuse(pgerr.SyntaxError, c.Generated, "is a generated column")
		a.setDefault(position, n.Def)
	case pg.AlterTableType_AT_SetNotNull:
		c.NotNull = true
		c.NotNullInherited = false
	case pg.AlterTableType_AT_DropNotNull:
		refuse(pgerr.SyntaxError, c.Identity != "", "is an identity column")
		if inPrimaryKey(r, position) {
			fail(pgerr.InvalidTableDefinition, `column "%s" is in a primary key`, c.Name)
		}
		c.NotNull = false
		c.NotNullInherited = false
	case pg.AlterTableType_AT_SetExpression:
		refuse(prerequisite, !c.Generated, "is not a generated column")
		a.setGenerated(position, n.Def)
		a.rows.rewrite = true
		a.rows.generate[position] = true
	case pg.AlterTableType_AT_DropExpression:
		refuse(prerequisite, !c.Generated && !n.MissingOk, "is not a generated column")
		if c.Generated {
			c.Generated = false
			c.Default = nil
		}
	case pg.AlterTableType_AT_AddIdentity:
		requireIntegerIdentity(c.Type)
		refuse(prerequisite, !c.NotNull, "must be declared NOT NULL before identity can be added")
		refuse(prerequisite, c.Identity != "", "is already an identity column")
		refuse(prerequisite, c.Default != nil, "already has a default value")
		a.addIdentity(position, n.Def.GetConstraint())
	case pg.AlterTableType_AT_SetIdentity:
		refuse(prerequisite, c.Identity == "", "is not an identity column")
		options := n.Def.GetList().Items
		for _, o := range options {
			if o.GetDefElem().Defname == "generated" {
				c.Identity = catalog.Identity(rune(o.GetDefElem().Arg.GetInteger().Ival))
			}
		}
		a.changeSequence(a.identitySequence(position).OID, options)
	case pg.AlterTableType_AT_DropIdentity:
		refuse(prerequisite, c.Identity == "" && !n.MissingOk, "is not an identity column")
		if c.Identity != "" {
			c.Identity = ""
			c.Default = nil
			a.remove(a.identitySequence(position))
		}
	}
}

func inPrimaryKey(r *catalog.Relation, position int) bool {
	key := r.PrimaryKey()
	return key != nil && slices.Contains(key.KeyColumns(), position)
}

func (a *alteration) identitySequence(position int) *catalog.Relation {
	return a.ownedSequences(catalog.Use{OID: a.table.OID, Attnum: position + 1})[0]
}
