package ddl

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// part is something that can be dropped: an object, or a piece of a table.
type part struct {
	kind  partKind
	owner catalog.OID
	id    uint32
}

type partKind uint8

// The kinds of part, with what id is for each.
const (
	objectPart     partKind = iota
	columnPart              // the position
	defaultPart             // the column's position
	indexPart               // the OID; its constraint goes with it
	constraintPart          // the OID of a check or a foreign key
	triggerPart             // the OID
	policyPart              // the OID
)

func constraintOf(r *catalog.Relation, c *catalog.Constraint) part {
	for _, ix := range r.Indexes {
		if ix.Constraint == c {
			return part{indexPart, r.OID, ix.OID}
		}
	}
	return part{constraintPart, r.OID, c.OID}
}

// edge says that a part depends on another. An automatic one goes without CASCADE.
type edge struct {
	part, on  part
	automatic bool
}

// dropClosure locks and returns all that must be dropped with the given parts. It also
// returns the edges that only CASCADE may follow.
func (d runner) dropClosure(roots []part) (all []part, cascades []edge) {
	seen := map[part]bool{}
	// allowed marks the roots, and what an automatic edge leads to.
	allowed := map[part]bool{}
	var visit func(part)
	visit = func(p part) {
		seen[p] = true
		d.lock(p.owner, txn.AccessExclusive)
		if d.Catalog().Object(p.owner) == nil { // the transaction that held the lock has dropped it
			allowed[p] = true
			return
		}
		all = append(all, p)
		d.lockParents(p)
		for _, e := range d.dependents(p) {
			if e.automatic {
				allowed[e.part] = true
			}
			if !seen[e.part] {
				cascades = append(cascades, e)
				visit(e.part)
			}
		}
	}
	for _, p := range roots {
		allowed[p] = true
		if !seen[p] {
			visit(p)
		}
	}
	return all, slices.DeleteFunc(cascades, func(e edge) bool {
		p := e.part
		tableGoes := p.kind != objectPart && seen[part{owner: p.owner}]
		columnGoes := p.kind == defaultPart && seen[part{columnPart, p.owner, p.id}]
		return allowed[p] || tableGoes || columnGoes
	})
}

// lockParents locks the tables that lose a reference to them, as their writers check it.
func (d runner) lockParents(p part) {
	if r := d.Catalog().Relation(p.owner); r != nil {
		if p.kind == objectPart && r.IsPartition() {
			d.lock(r.Inherits[0], txn.AccessExclusive)
		}
		for _, fk := range r.ForeignKeys {
			if p.kind == objectPart || p.kind == constraintPart && p.id == fk.OID {
				d.lock(fk.Parent, txn.AccessExclusive)
			}
		}
	}
}

func (d runner) children(parent catalog.OID) (parts []part) {
	for object := range d.Catalog().Dependents(parent) {
		parts = append(parts, part{owner: object.Head().OID})
	}
	return parts
}

// dependents returns what depends directly on a part.
func (d runner) dependents(p part) (edges []edge) {
	cat := d.Catalog()
	uses := []catalog.Use{{OID: p.owner}}
	switch object := cat.Object(p.owner).(type) {
	case nil:
		return nil
	case *catalog.Database, *catalog.Schema, *catalog.Publication:
		for _, child := range d.children(p.owner) {
			r := cat.Relation(child.owner)
			_, isMember := cat.Object(child.owner).(*catalog.PublicationMember)
			edges = append(edges, edge{child, p, isMember || r != nil && r.Sequence != nil && r.Sequence.Owner.OID != 0})
		}
		return edges
	case *catalog.Relation:
		if p.kind == objectPart && object.IsPartition() { // its rows may be referenced through an ancestor
			for _, ref := range cat.ReferencesToRows(object) {
				edges = append(edges, edge{part: part{constraintPart, ref.Child.OID, ref.Key.OID}, on: p})
			}
		}
	case *catalog.Extension:
		for _, t := range cat.Members(object).Types() {
			uses = append(uses, catalog.Use{OID: t.OID})
		}
	}
	if whole := catalog.PartOf(cat.Object(p.owner)); whole != 0 { // as when the part's schema is dropped
		edges = append(edges, edge{part: part{owner: whole}, on: p})
	}
	if t := cat.Type(p.owner); t != nil && p.kind == objectPart {
		uses = append(uses, catalog.Use{OID: t.Array.OID})
	}
	switch p.kind {
	case columnPart:
		uses[0].Attnum = int(p.id) + 1
	case indexPart:
		for _, ref := range cat.ReferencesTo(p.owner) {
			if ref.Key.ParentIndex == p.id {
				edges = append(edges, edge{part: part{constraintPart, ref.Child.OID, ref.Key.OID}, on: p})
			}
		}
		for user := range cat.Dependents(p.id) { // such as a view that groups by the key
			if r, ok := user.(*catalog.Relation); ok {
				edges = append(edges, partsUsing(r, catalog.Use{OID: p.id}, p)...)
			} else {
				edges = append(edges, edge{part: part{owner: user.Head().OID}, on: p})
			}
		}
		return append(edges, d.partsInPartitions(p)...)
	case constraintPart, triggerPart:
		return d.partsInPartitions(p)
	case defaultPart, policyPart:
		return nil
	}
	for _, use := range uses {
		users := slices.Collect(cat.Dependents(use.OID))
		if use.OID < catalog.FirstUserOID { // a type of an extension, which has the same OID in other databases
			database := d.databaseOf(cat.Object(p.owner))
			users = slices.DeleteFunc(users, func(user catalog.Object) bool { return d.databaseOf(user) != database })
		}
		if p.kind == columnPart {
			users = append(users, cat.Object(p.owner))
		}
		for _, dependent := range users {
			if catalog.PartOf(dependent) == use.OID {
				edges = append(edges, edge{part{owner: dependent.Head().OID}, p, true})
				continue
			}
			switch user := dependent.(type) {
			case *catalog.Statistics:
				if user.Needs(use) {
					edges = append(edges, edge{part{owner: user.OID}, p, use.OID == user.Table})
				}
			case *catalog.PublicationMember:
				if user.Needs(use) {
					edges = append(edges, edge{part{owner: user.OID}, p, use == catalog.Use{OID: user.Target}})
				}
			case interface{ Needs(catalog.Use) bool }: // it depends as a whole
				if user.Needs(use) {
					edges = append(edges, edge{part: part{owner: dependent.Head().OID}, on: p})
				}
			case *catalog.Domain:
				if user.OID != p.owner {
					edges = append(edges, domainPartsUsing(user, use, p)...)
				}
			case *catalog.Relation:
				if p.kind != objectPart || user.OID != p.owner {
					edges = append(edges, partsUsing(user, use, p)...)
				}
			}
		}
	}
	return edges
}

// partsUsing returns the parts of r that need an object or a column, which is the part on.
func partsUsing(r *catalog.Relation, use catalog.Use, on part) (edges []edge) {
	own := r.OID == use.OID
	add := func(needed bool, kind partKind, id uint32, automatic bool) {
		if needed {
			edges = append(edges, edge{part{kind, r.OID, id}, on, automatic})
		}
	}
	among := func(table catalog.OID, columns []int) bool {
		return table == use.OID && (use.Attnum == 0 || slices.Contains(columns, use.Attnum-1))
	}
	typed := func(c catalog.Column) bool {
		return use == catalog.Use{OID: c.Type} || use.OID == catalog.UserCollation(c.Collation)
	}
	if r.Sequence != nil {
		add(among(r.Sequence.Owner.OID, []int{r.Sequence.Owner.Attnum - 1}), objectPart, 0, true)
		return edges
	}
	if r.Query != nil {
		add(r.Query.Needs(use) || slices.ContainsFunc(r.Columns, typed), objectPart, 0, false)
		if len(edges) > 0 {
			return edges
		}
	}
	add(use.Attnum == 0 && slices.Contains(r.Inherits, use.OID), objectPart, 0, r.IsPartition())
	add(r.Partitioning.Needs(r.OID, use), objectPart, 0, false)
	for i, c := range r.Columns {
		add(typed(c) || c.Generated && c.Default.Needs(use), columnPart, uint32(i), false)
		add(!typed(c) && !c.Generated && c.Default.Needs(use), defaultPart, uint32(i), false)
	}
	for _, ix := range r.Indexes {
		inKeys := slices.ContainsFunc(ix.Keys, func(key catalog.IndexKey) bool {
			return key.Expr.Needs(use) || catalog.UserCollation(key.Collation) == use.OID || key.Extension == use.OID ||
				key.Expr == nil && among(r.OID, []int{key.Column})
		})
		add(inKeys || among(r.OID, ix.Include) || ix.Predicate.Needs(use), indexPart, ix.OID, own)
	}
	for _, c := range r.Checks {
		add(c.Expr.Needs(use), constraintPart, c.OID, own)
	}
	for _, p := range r.Policies {
		add(p.Needs(use), policyPart, p.OID, false)
	}
	for _, t := range r.Triggers {
		add(t.Needs(r.OID, use), triggerPart, t.OID, false)
	}
	for _, fk := range r.ForeignKeys {
		add(among(r.OID, fk.Columns) || among(fk.Parent, fk.ParentColumns), constraintPart, fk.OID, among(r.OID, fk.Columns))
	}
	return edges
}

// describe names a part as PostgreSQL's messages do.
func (d runner) describe(p part) string {
	cat := d.Catalog()
	switch object := cat.Object(p.owner).(type) {
	case *catalog.Database, *catalog.Schema, *catalog.Extension, *catalog.Subscription:
		return catalog.Noun(object) + " " + object.Head().Name
	case *catalog.Publication:
		return "publication " + object.Name
	case *catalog.PublicationMember:
		return cat.DescribeMember(object)
	case catalog.UserType:
		if domain := cat.Domain(p.owner); domain != nil && p.kind == constraintPart {
			i := slices.IndexFunc(domain.Checks, func(c catalog.Check) bool { return c.OID == p.id })
			return "constraint " + domain.Checks[i].Name
		}
		return "type " + cat.TypeName(cat.Type(p.owner), -1)
	case *catalog.SearchConfig, *catalog.SearchDictionary:
		return catalog.Noun(object) + " " + cat.Display(catalog.SearchClass(object), object.Head().Parent, object.Head().Name)
	case *catalog.Collation:
		return "collation " + cat.CollationName(cat.CollationWithOID(object.OID))
	case *catalog.Statistics:
		return "statistics object " + cat.Display(catalog.StatisticsNames, object.Parent, object.Name)
	case *catalog.Routine:
		return "function " + cat.Signature(object)
	case *catalog.Operator:
		return "operator " + cat.OperatorSignature(object)
	case *catalog.Cast:
		return "cast from " + cat.TypeName(cat.Type(object.Source), -1) + " to " + cat.TypeName(cat.Type(object.Target), -1)
	}
	r := cat.Relation(p.owner)
	whole := r.Kind.Noun() + " " + cat.RelationName(r)
	switch p.kind {
	case columnPart:
		if r.Kind == catalog.KindComposite {
			whole = "composite " + whole
		}
		return "column " + r.Columns[p.id].Name + " of " + whole
	case defaultPart:
		return "default value for column " + r.Columns[p.id].Name + " of " + whole
	case indexPart:
		if ix := r.Index(p.id); ix.Constraint == nil {
			return "index " + types.QuoteIdent(ix.Name)
		}
	case policyPart:
		return "policy " + r.Policy(p.id).Name + " on " + whole
	case triggerPart:
		return "trigger " + r.Trigger(p.id).Name + " on " + whole
	case objectPart:
		return whole
	}
	constraints := r.Constraints()
	i := slices.IndexFunc(constraints, func(c *catalog.Constraint) bool { return constraintOf(r, c) == p })
	return "constraint " + constraints[i].Name + " on " + whole
}
