package ddl

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// Lock finds and locks a table or a view, and for a view what it reads. Unless
// privileges is empty, the user must hold one of them, and so must a view's owner on what it reads.
func Lock(conn Conn, name *pg.RangeVar, mode txn.TableMode, wait txn.WaitPolicy, privileges acl.Privileges) (*catalog.Relation, error) {
	var r *catalog.Relation
	err := run(conn, func(d runner) {
		checkAccess := anyone
		if privileges != 0 {
			checkAccess = d.holdersOf(privileges)
		}
		r, _ = d.find(name, mode, wait, checkAccess)
		if r == nil {
			pgerr.Raise(d.undefined(name))
		}
		if name.Inh {
			d.lockDescendants(r.OID, mode, wait)
		}
		d.lockViewBases(r, mode, wait, privileges)
	})
	return r, err
}

// lockViewBases locks all that a view reads, through any other views.
func (d runner) lockViewBases(top *catalog.Relation, mode txn.TableMode, wait txn.WaitPolicy, privileges acl.Privileges) {
	for queue := []*catalog.Relation{top}; len(queue) > 0; queue = queue[1:] {
		view := queue[0]
		if view.Query == nil || view.Kind != catalog.KindView {
			continue
		}
		for _, oid := range view.Query.Relations {
			cat := d.Catalog()
			base := cat.Relation(oid)
			if base == nil || base == top || base.Kind == catalog.KindMaterialized {
				continue
			}
			if privileges != 0 {
				pgerr.Check(cat.Authority(view.ReadsAs(cat.User.OID), cat.Database).Require(privileges, base))
			}
			d.lockRelation(base, mode, wait)
			d.lockDescendants(base.OID, mode, wait)
			queue = append(queue, base)
		}
	}
}

func (d runner) lockRelation(r *catalog.Relation, mode txn.TableMode, wait txn.WaitPolicy) {
	d.noteIfTemporary(r.OID)
	err := d.Txn().LockTable(r.OID, mode, wait)
	if errors.Is(err, txn.ErrNotAvailable) {
		fail(pgerr.LockNotAvailable, `could not obtain lock on relation "%s"`, r.Name)
	}
	pgerr.Check(err)
}

// find locks what a name stands for once the lock is held: a relation, or an
// index and its table. It returns nil if there is none.
func (d runner) find(
	name *pg.RangeVar, mode txn.TableMode, wait txn.WaitPolicy, checkAccess accessCheck,
) (*catalog.Relation, *catalog.Index) {
	pgerr.Check(d.Catalog().CheckDatabase(name.Catalogname, name.Schemaname, name.Relname))
	pgerr.Check(d.Catalog().CheckUsage(name.Schemaname))
	for locked := catalog.OID(0); ; {
		cat := d.Catalog()
		oid := cat.Lookup(catalog.RelationNames, name.Schemaname, name.Relname)
		r := cat.Relation(oid)
		if r == nil {
			r = cat.TableOf(oid)
		}
		if r == nil {
			return nil, nil
		}
		checkAccess(r, r.Index(oid))
		if oid == locked {
			return r, r.Index(oid)
		}
		d.lockRelation(r, mode, wait)
		locked = oid
	}
}

func (d runner) undefined(name *pg.RangeVar) *pgerr.Error {
	if name.Schemaname != "" && d.Catalog().FindSchema(name.Schemaname) == 0 {
		return catalog.UndefinedSchema(name.Schemaname)
	}
	return catalog.UndefinedRelation(name.Schemaname, name.Relname)
}

func withArticle(noun string) string {
	if noun == "index" || noun == "aggregate" {
		return "an " + noun
	}
	return "a " + noun
}

func wrongKind(name, wanted string) *pgerr.Error {
	return pgerr.New(pgerr.WrongObjectType, `"%s" is not %s`, name, withArticle(wanted))
}

// relation locks a relation of the given kind, which must exist.
func (d runner) relation(name *pg.RangeVar, kind catalog.Kind, mode txn.TableMode, checkAccess accessCheck) *catalog.Relation {
	r, ix := d.find(name, mode, txn.Wait, checkAccess)
	if r == nil {
		pgerr.Raise(d.undefined(name))
	}
	if ix != nil || r.Kind != kind {
		pgerr.Raise(wrongKind(name.Relname, kind.Noun()))
	}
	return r
}

// indexable locks a relation that can have indexes, which the user must own.
func (d runner) indexable(name *pg.RangeVar, mode txn.TableMode) *catalog.Relation {
	if r, ix := d.find(name, mode, txn.Wait, d.ownerOnly); r != nil && ix == nil && r.Kind == catalog.KindMaterialized {
		return r
	}
	return d.relation(name, catalog.KindTable, mode, d.ownerOnly)
}

// target locks what ALTER or COMMENT names, which the user must own. ALTER TABLE takes
// a relation of any kind. It returns nil if there is none and IF EXISTS or IF NOT EXISTS allows that.
func (d runner) target(name *pg.RangeVar, as pg.ObjectType, mode txn.TableMode, missingOK bool) (*catalog.Relation, *catalog.Index) {
	return d.targetFor(name, as, mode, missingOK, d.ownerOnly)
}

// targetFor is target with another check than that of ownership.
func (d runner) targetFor(
	name *pg.RangeVar, as pg.ObjectType, mode txn.TableMode, missingOK bool, checkAccess accessCheck,
) (*catalog.Relation, *catalog.Index) {
	r, ix := d.find(name, mode, txn.Wait, checkAccess)
	if r == nil {
		d.raiseOrSkip(missingOK, d.undefined(name))
		return nil, nil
	}
	if wanted := strings.ToLower(parser.ObjectKind(as)); as != pg.ObjectType_OBJECT_TABLE && wanted != nounOf(r, ix) {
		pgerr.Raise(wrongKind(name.Relname, wanted))
	}
	oid := catalog.OID(0)
	if ix != nil {
		oid = ix.OID
	}
	r = d.edit(r.OID)
	return r, r.Index(oid)
}

func nounOf(r *catalog.Relation, ix *catalog.Index) string {
	if ix != nil {
		return "index"
	}
	return r.Kind.Noun()
}

// rangeVar makes a relation's name from a list of its parts.
func (d runner) rangeVar(parts []*pg.Node) *pg.RangeVar {
	schema, name, err := bind.Qualify(d.Catalog(), bind.Strings(parts))
	pgerr.Check(err)
	return &pg.RangeVar{Schemaname: schema, Relname: name, Location: -1}
}

func (d runner) schema(name string) *catalog.Schema {
	schema := d.Catalog().Schema(d.Catalog().FindSchema(name))
	if schema == nil {
		pgerr.Raise(catalog.UndefinedSchema(name))
	}
	return schema
}

const temporaryPersistence, unloggedPersistence = "t", "u"

// creationSchema returns the schema that a new object goes in.
func (d runner) creationSchema(name *pg.RangeVar, temporary bool) *catalog.Schema {
	cat := d.Catalog()
	pgerr.Check(cat.CheckDatabase(name.Catalogname, name.Schemaname, name.Relname))
	temporary = temporary || name.Relpersistence == temporaryPersistence
	var schema *catalog.Schema
	switch {
	case name.Schemaname == "pg_temp" || name.Schemaname == "" && temporary:
		return d.temporarySchema()
	case name.Schemaname != "":
		schema = d.schema(name.Schemaname)
	case len(cat.Named) == 0:
		pgerr.Raise(pgerr.New(pgerr.InvalidSchemaName, "no schema has been selected to create in").At(name.Location))
	default:
		schema = cat.Schema(cat.Named[0])
	}
	switch {
	case schema.Parent == 0:
		fail(pgerr.InsufficientPrivilege, `permission denied to create "%s.%s"`, schema.Name, name.Relname)
	case schema.Temporary && schema.OID != cat.Temporary:
		fail(pgerr.InvalidTableDefinition, "cannot create relations in temporary schemas of other sessions")
	case temporary && !schema.Temporary:
		fail(pgerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema")
	case schema.Temporary:
		return d.temporarySchema()
	}
	d.requireCreate(schema.OID)
	return schema
}

// newRelation starts a descriptor. It returns nil if the name is taken and IF EXISTS or IF NOT EXISTS allows that.
func (d runner) newRelation(name *pg.RangeVar, kind catalog.Kind, temporary, ifNotExists bool) *catalog.Relation {
	schema := d.creationSchema(name, temporary)
	if !d.nameIsFree(schema.OID, name.Relname, ifNotExists) {
		return nil
	}
	return &catalog.Relation{
		Header: d.header(schema.OID, name.Relname), Kind: kind, Temporary: schema.Temporary,
		Unlogged: name.Relpersistence == unloggedPersistence,
	}
}

// nameIsFree waits for any transaction that is taking a relation's name, and fails if it is taken unless skip is set.
func (d runner) nameIsFree(schema catalog.OID, name string, skip bool) bool {
	key := catalog.Name{Parent: schema, Class: catalog.RelationNames, Name: name}
	view := d.Txn().Newest()
	defer view.Close()
	_, taken, err := view.Probe(catalogPlace(), key.Key(), true)
	pgerr.Check(err)
	if taken {
		d.raiseOrSkip(skip, alreadyExists(key))
	}
	return !taken
}

func column(r *catalog.Relation, name string) int {
	position := r.ColumnIndex(name)
	if position < 0 {
		pgerr.Raise(undefinedColumn(r, name))
	}
	return position
}

func undefinedColumn(r *catalog.Relation, name string) *pgerr.Error {
	return pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, r.Name)
}

// maxNameBytes is PostgreSQL's limit on an identifier.
const maxNameBytes = 63

// chooseName makes a name such as table_a_b_key, shortening the longer part
// to fit and numbering the label until nothing in the table or its schema has it.
func (d runner) chooseName(r *catalog.Relation, columns []string, label string) string {
	for n := 0; ; n++ {
		first := r.Name
		second := strings.Join(columns, "_")
		suffix := "_" + label
		if n > 0 {
			suffix += strconv.Itoa(n)
		}
		for len(first)+len(second)+min(1, len(second))+len(suffix) > maxNameBytes {
			if len(first) > len(second) {
				first = first[:len(first)-1]
			} else {
				second = second[:len(second)-1]
			}
		}
		if second != "" {
			second = "_" + second
		}
		name := strings.ToValidUTF8(first+second, "") + suffix
		if d.Catalog().Find(catalog.Name{Parent: r.Parent, Class: catalog.RelationNames, Name: name}) == 0 && r.Constraint(name) == nil &&
			!slices.ContainsFunc(r.Indexes, func(ix catalog.Index) bool { return ix.Name == name }) &&
			(label == "idx" || label == "seq" || !d.constraintInSchema(r, name)) {
			return name
		}
	}
}

// constraintInSchema reports whether another table beside r has a constraint of that name.
func (d runner) constraintInSchema(r *catalog.Relation, name string) bool {
	for other := range d.Catalog().TablesWithConstraint(name) {
		if other.Parent == r.Parent && other.OID != r.OID {
			return true
		}
	}
	return false
}
