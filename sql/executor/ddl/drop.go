package ddl

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

func (d runner) drop(n *pg.DropStmt) {
	if n.Concurrent && d.dropConcurrently(n) {
		return
	}
	var parts []part
	for _, name := range n.Objects {
		p, missing := d.findDropped(n.RemoveType, name)
		if missing != nil {
			d.raiseOrSkip(n.MissingOk, missing)
		} else {
			parts = append(parts, p)
		}
	}
	d.dropAll(parts, n.Behavior == pg.DropBehavior_DROP_CASCADE)
}

func (d runner) findDropped(kind pg.ObjectType, node *pg.Node) (_ part, missing *pgerr.Error) {
	switch kind {
	case pg.ObjectType_OBJECT_SCHEMA:
		name := bind.Strings([]*pg.Node{node})[0]
		if oid := d.Catalog().FindSchema(name); oid != 0 {
			d.requireOwner(d.Catalog().Object(oid))
			return part{owner: d.lockDescriptor(oid).Head().OID}, nil
		}
		return part{}, catalog.UndefinedSchema(name)
	case pg.ObjectType_OBJECT_TYPE, pg.ObjectType_OBJECT_DOMAIN:
		object, missing := d.findType(kind, node)
		if missing != nil {
			return part{}, missing
		}
		if !catalog.IsType(object) {
			d.refuseRequired("type "+object.Head().Name, part{owner: object.Head().OID})
		}
		return d.droppable(object), nil
	case pg.ObjectType_OBJECT_EXTENSION:
		e, missing := d.findExtension(node.GetString_().GetSval())
		if missing != nil {
			return part{}, missing
		}
		return part{owner: storedExtension(e).OID}, nil
	case pg.ObjectType_OBJECT_COLLATION:
		c, missing := d.findCollation(node)
		if missing != nil {
			return part{}, missing
		}
		if !d.ownsSchemaOf(c) {
			d.requireOwner(c)
		}
		return part{owner: c.OID}, nil
	case pg.ObjectType_OBJECT_STATISTIC_EXT:
		s, missing := d.findStatistics(node.GetList().Items)
		if missing != nil {
			return part{}, missing
		}
		return d.droppable(s), nil
	case pg.ObjectType_OBJECT_TSCONFIGURATION, pg.ObjectType_OBJECT_TSDICTIONARY:
		object, missing := d.findSearchObject(kind, node)
		if missing != nil {
			return part{}, missing
		}
		return d.droppable(object), nil
	case pg.ObjectType_OBJECT_PUBLICATION:
		p, missing := d.Catalog().PublicationNamed(d.Catalog().Database, node.GetString_().GetSval())
		if missing != nil {
			return part{}, missing
		}
		return part{owner: d.ownedCopy(p).Head().OID}, nil
	case pg.ObjectType_OBJECT_POLICY:
		return d.findPolicy(node.GetList().Items)
	case pg.ObjectType_OBJECT_TRIGGER:
		return d.findTrigger(node.GetList().Items)
	case pg.ObjectType_OBJECT_CAST:
		c, missing := d.findCast(node)
		if missing != nil {
			return part{}, missing
		}
		return part{owner: c.OID}, nil
	case pg.ObjectType_OBJECT_OPERATOR:
		o, missing := d.findOperator(node.GetObjectWithArgs())
		if missing != nil {
			return part{}, missing
		}
		return d.droppable(o), nil
	case pg.ObjectType_OBJECT_FUNCTION, pg.ObjectType_OBJECT_PROCEDURE, pg.ObjectType_OBJECT_ROUTINE, pg.ObjectType_OBJECT_AGGREGATE:
		r, missing := d.findRoutine(kind, node.GetObjectWithArgs())
		if missing != nil {
			return part{}, missing
		}
		if kind == pg.ObjectType_OBJECT_FUNCTION {
			refuseAggregate(r)
		}
		return d.droppable(r), nil
	case pg.ObjectType_OBJECT_TABLE, pg.ObjectType_OBJECT_VIEW, pg.ObjectType_OBJECT_SEQUENCE, pg.ObjectType_OBJECT_INDEX,
		pg.ObjectType_OBJECT_MATVIEW, pg.ObjectType_OBJECT_FOREIGN_TABLE:
	default:
		return part{}, errNeverExists(kind, node)
	}
	name := d.rangeVar(node.GetList().Items)
	wanted := strings.ToLower(parser.ObjectKind(kind))
	r, ix := d.find(name, txn.AccessExclusive, txn.Wait, func(r *catalog.Relation, ix *catalog.Index) {
		d.mayDrop(r, ix)
		if ix == nil && r.IsPartition() { // first, as readers lock the two in that order
			d.lock(r.Inherits[0], txn.AccessExclusive)
		}
	})
	switch {
	case r == nil && d.undefined(name).Code == pgerr.InvalidSchemaName:
		return part{}, d.undefined(name)
	case r == nil && wanted == "index":
		return part{}, pgerr.New(pgerr.UndefinedObject, `index "%s" does not exist`, name.Relname)
	case r == nil:
		return part{}, pgerr.New(pgerr.UndefinedTable, `%s "%s" does not exist`, wanted, name.Relname)
	case nounOf(r, ix) != wanted:
		noun := nounOf(r, ix)
		pgerr.Raise(wrongKind(name.Relname, wanted).WithHint("Use DROP %s to remove %s.", strings.ToUpper(noun), withArticle(noun)))
	case ix != nil && ix.Constraint != nil:
		d.refuseRequired("index "+ix.Name, part{indexPart, r.OID, ix.OID})
	case ix != nil:
		d.requireUnattached(r, part{indexPart, r.OID, ix.OID})
		return part{indexPart, r.OID, ix.OID}, nil
	case r.Extension != 0:
		d.refuseRequired("view "+r.Name, part{owner: r.Extension})
	case r.Sequence != nil && r.Sequence.Owner.OID != 0:
		if owner := r.Sequence.Owner; d.Catalog().Relation(owner.OID).Columns[owner.Attnum-1].Identity != "" {
			d.refuseRequired("sequence "+r.Name, part{columnPart, owner.OID, uint32(owner.Attnum - 1)})
		}
	}
	return part{owner: r.OID}, nil
}

// mayDrop is the access check for dropping a relation or an index.
func (d runner) mayDrop(r *catalog.Relation, ix *catalog.Index) {
	if !d.ownsSchemaOf(r) {
		d.ownerOnly(r, ix)
	}
}

// droppable returns an object that the user may drop, as its owner or that of its schema.
func (d runner) droppable(object catalog.Object) part {
	if !d.ownsSchemaOf(object) {
		d.requireOwner(object)
	}
	if whole := catalog.PartOf(object); whole != 0 {
		d.refuseRequired(d.describe(part{owner: object.Head().OID}), part{owner: whole})
	}
	return part{owner: object.Head().OID}
}

// compiledNames lists the objects that txdb has of the kinds that cannot be created.
var compiledNames = map[pg.ObjectType][]string{
	pg.ObjectType_OBJECT_LANGUAGE:      {catalog.LanguageInternal, catalog.LanguageSQL, catalog.LanguagePLpgSQL},
	pg.ObjectType_OBJECT_ACCESS_METHOD: {"heap", "btree", "hash", "gist", "gin", "spgist", "brin"},
	pg.ObjectType_OBJECT_TABLESPACE:    {"pg_default", "pg_global"},
	pg.ObjectType_OBJECT_TSPARSER:      {"default"},
	pg.ObjectType_OBJECT_TSTEMPLATE:    {"simple", "snowball"},
}

// errNeverExists is the error for dropping a rule or another kind of object that txdb cannot create.
func errNeverExists(kind pg.ObjectType, node *pg.Node) *pgerr.Error {
	name := node.GetString_().GetSval()
	if parts := node.GetList().GetItems(); len(parts) > 0 {
		name = parts[len(parts)-1].GetString_().GetSval()
	}
	if slices.Contains(compiledNames[kind], name) {
		unsupported("dropping a built-in %s", strings.ToLower(parser.ObjectKind(kind)))
	}
	return pgerr.New(pgerr.UndefinedObject, `%s "%s" does not exist`, strings.ToLower(parser.ObjectKind(kind)), name)
}

// dropNeverExisting returns the statement that drops such an object, where the grammar has a node of its own for that.
func dropNeverExisting(kind pg.ObjectType, name string, ifExists bool) func(Conn) error {
	return with(&pg.DropStmt{RemoveType: kind, Objects: []*pg.Node{pg.MakeStrNode(name)}, MissingOk: ifExists}, runner.drop)
}

func (d runner) refuseRequired(what string, by part) {
	pgerr.Raise(pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop %s because %s requires it", what, d.describe(by)).
		WithHint("You can drop %s instead.", d.describe(by)))
}

// dropAll drops parts with what belongs to them and, under cascade, with what depends on them.
func (d runner) dropAll(parts []part, cascade bool) {
	all, dependent := d.dropClosure(parts)
	var lines []string
	for _, edge := range dependent {
		if cascade {
			lines = append(lines, "drop cascades to "+d.describe(edge.part))
		} else {
			lines = append(lines, d.describe(edge.part)+" depends on "+d.describe(edge.on))
		}
	}
	detail := strings.Join(lines, "\n")
	switch {
	case len(lines) == 0:
	case !cascade:
		message := "cannot drop desired object(s) because other objects depend on them"
		if len(parts) == 1 {
			message = fmt.Sprintf("cannot drop %s because other objects depend on it", d.describe(parts[0]))
		}
		pgerr.Raise(pgerr.New(pgerr.DependentObjectsStillExist, "%s", message).WithDetail("%s", detail).
			WithHint("Use DROP ... CASCADE to drop the dependent objects too."))
	case len(lines) == 1:
		d.notice(pgerr.SuccessfulCompletion, "%s", detail)
	default:
		d.Notice(pgerr.Notice(pgerr.SuccessfulCompletion, "drop cascades to %d other objects", len(lines)).WithDetail("%s", detail))
	}
	d.erase(all)
}

func (d runner) dropSilently(parts ...part) {
	all, _ := d.dropClosure(parts)
	d.erase(all)
}

// erase removes parts that nothing else depends on.
func (d runner) erase(parts []part) {
	d.requireParentsLose(parts)
	whole, partial := map[catalog.OID]bool{}, map[catalog.OID][]part{}
	var owners []catalog.OID
	for _, p := range parts {
		if !whole[p.owner] && partial[p.owner] == nil {
			owners = append(owners, p.owner)
		}
		whole[p.owner] = whole[p.owner] || p.kind == objectPart
		partial[p.owner] = append(partial[p.owner], p)
	}
	// Tables that stay are changed first, as a rewrite still needs the types of their old columns.
	for _, oid := range owners {
		switch {
		case whole[oid]:
		case d.Catalog().Domain(oid) != nil:
			domain := d.copyOf(oid).(*catalog.Domain)
			for _, p := range partial[oid] {
				removeDomainConstraint(domain, p.id)
			}
			d.put(domain)
		default:
			d.alter(oid, func(a *alteration) {
				for _, p := range partial[oid] {
					p.eraseFrom(a.table)
				}
			})
		}
	}
	for _, oid := range slices.Backward(owners) {
		if !whole[oid] {
			continue
		}
		if r := d.Catalog().Relation(oid); r != nil && r.IsPartition() && !whole[r.Inherits[0]] {
			d.requireUnused(d.Catalog().Relation(r.Inherits[0]))
			d.touch(r.Inherits[0])
		}
		d.remove(d.Catalog().Object(oid))
	}
}

func (p part) eraseFrom(r *catalog.Relation) {
	switch p.kind {
	case columnPart:
		r.Columns[p.id] = catalog.Column{Name: fmt.Sprintf("........pg.dropped.%d........", p.id+1), Typmod: -1, Dropped: true}
	case defaultPart:
		r.Columns[p.id].Default = nil
	case indexPart:
		r.Indexes = slices.DeleteFunc(r.Indexes, func(ix catalog.Index) bool { return ix.OID == p.id })
	case policyPart:
		r.Policies = slices.DeleteFunc(r.Policies, func(policy catalog.Policy) bool { return policy.OID == p.id })
	case triggerPart:
		r.Triggers = slices.DeleteFunc(r.Triggers, func(t catalog.Trigger) bool { return t.OID == p.id })
	case constraintPart:
		r.Checks = slices.DeleteFunc(r.Checks, func(c catalog.Check) bool { return c.OID == p.id })
		r.ForeignKeys = slices.DeleteFunc(r.ForeignKeys, func(fk catalog.ForeignKey) bool { return fk.OID == p.id })
	}
}

// findTableOfPart takes the name of a policy or trigger, which follows that of its table. It locks the table, for its owner only.
func (d runner) findTableOfPart(parts []*pg.Node) (r *catalog.Relation, name string, missing *pgerr.Error) {
	last := len(parts) - 1
	tableName := d.rangeVar(parts[:last])
	r, _ = d.find(tableName, txn.AccessExclusive, txn.Wait, d.ownerOnly)
	if r == nil {
		return nil, "", d.undefined(tableName)
	}
	return r, bind.Strings(parts)[last], nil
}
