package catalog

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"
)

// Snapshot is an immutable state of the whole catalog. Snapshots share
// structure, so a change costs the logarithm of the catalog's size.
type Snapshot struct {
	// Registry has what is compiled in.
	Registry *Registry

	objects     *btree.Map[OID, Object]
	names       *btree.Map[string, OID]
	owners      *btree.Map[uint32, OID]      // index, constraint, array type or file node → its object
	dependents  *btree.Map[uint64, struct{}] // referenced OID<<32 | dependent OID
	createTimes *btree.Map[uint32, uint64]
	constrained *btree.Map[string, OID] // one of constraintKeys → the table
	childCounts *btree.Map[OID, int]

	// types holds those that Type has built. A type's parts may differ in the next Snapshot, so it starts empty.
	types sync.Map
	// partitions likewise holds what Partitions has built.
	partitions sync.Map
}

// copyMu guards btree's Copy, which writes to the tree that it copies.
var copyMu sync.Mutex

// NewSnapshot returns a catalog that holds only the system schemas, tables and roles.
func NewSnapshot(registry *Registry) *Snapshot {
	s := &Snapshot{
		Registry: registry,
		objects:  new(btree.Map[OID, Object]), names: new(btree.Map[string, OID]),
		owners: new(btree.Map[uint32, OID]), dependents: new(btree.Map[uint64, struct{}]),
		createTimes: new(btree.Map[uint32, uint64]), constrained: new(btree.Map[string, OID]), childCounts: new(btree.Map[OID, int]),
	}
	s.add(&Schema{Header: Header{OID: PgCatalog, Name: "pg_catalog", Owner: Superuser}})
	s.add(&Schema{Header: Header{OID: InformationSchema, Name: "information_schema", Owner: Superuser}})
	for _, r := range registry.systemRelations {
		s.add(r)
	}
	for _, role := range builtinRoles() {
		s.add(role)
	}
	return s
}

func (s *Snapshot) clone() *Snapshot {
	copyMu.Lock()
	defer copyMu.Unlock()
	return &Snapshot{
		Registry: s.Registry,
		objects:  s.objects.Copy(), names: s.names.Copy(), owners: s.owners.Copy(),
		dependents: s.dependents.Copy(), createTimes: s.createTimes.Copy(), constrained: s.constrained.Copy(),
		childCounts: s.childCounts.Copy(),
	}
}

// Apply returns the catalog after the given changes, which name each key once.
func (s *Snapshot) Apply(records ...Record) (*Snapshot, error) {
	next := s.clone()
	// Old descriptors go first, since a name may pass from one object to another.
	var added []Object
	for _, r := range records {
		id := binary.BigEndian.Uint32(r.Key[2:])
		switch kind := r.Key[1]; {
		case kind == fileNodeRecord && r.Value == nil:
			next.createTimes.Delete(id)
		case kind == fileNodeRecord:
			next.createTimes.Set(id, r.Version)
		case kind == objectRecord:
			if old := next.Object(id); old != nil {
				next.remove(old)
				next.createTimes.Delete(id)
			}
			if r.Value != nil {
				object, err := decode(r.Value)
				if err != nil {
					return nil, err
				}
				added = append(added, object)
				table, isRelation := object.(*Relation)
				if isRelation {
					table.committed = r.Version
				}
				if isRelation && table.IsDetaching() {
					next.createTimes.Set(id, cmp.Or(s.CreateTS(id), r.Version)) // later changes keep the time
				}
			}
		}
	}
	for _, object := range added {
		fillOwner(object)
		next.add(object)
	}
	return next, nil
}

func (s *Snapshot) add(object Object) {
	oid := object.Head().OID
	s.objects.Set(oid, object)
	s.countChild(object, 1)
	for name, named := range Names(object) {
		s.names.Set(string(name.Key()), named)
	}
	parts, references := links(object)
	for _, part := range parts {
		s.owners.Set(part, oid)
	}
	for _, referenced := range references {
		s.dependents.Set(uint64(referenced)<<32|uint64(oid), struct{}{})
	}
	for _, key := range constraintKeys(object) {
		s.constrained.Set(key, oid)
	}
}

func (s *Snapshot) remove(object Object) {
	oid := object.Head().OID
	s.objects.Delete(oid)
	s.countChild(object, -1)
	for name := range Names(object) {
		s.names.Delete(string(name.Key()))
	}
	parts, references := links(object)
	for _, part := range parts {
		s.owners.Delete(part)
	}
	for _, referenced := range references {
		s.dependents.Delete(uint64(referenced)<<32 | uint64(oid))
	}
	for _, key := range constraintKeys(object) {
		s.constrained.Delete(key)
	}
}

// constraintKeys returns each constraint's name, followed by a NUL and the table's OID.
func constraintKeys(object Object) (keys []string) {
	if r, ok := object.(*Relation); ok {
		for _, c := range r.Constraints() {
			keys = append(keys, string(binary.BigEndian.AppendUint32([]byte(c.Name+"\x00"), r.OID)))
		}
	}
	return keys
}

// TablesWithConstraint yields the tables, of any database, that have a constraint of the given name.
func (s *Snapshot) TablesWithConstraint(name string) iter.Seq[*Relation] {
	return func(yield func(*Relation) bool) {
		prefix := name + "\x00"
		s.constrained.Ascend(prefix, func(key string, table OID) bool {
			return strings.HasPrefix(key, prefix) && yield(s.Relation(table))
		})
	}
}

// links returns the identifiers that an object owns, and the objects that it
// depends on, its parent and roles among them.
func links(object Object) (parts, references []OID) {
	switch o := object.(type) {
	case UserType:
		parts, references = o.links()
	case *Routine:
		references = o.references()
	case *Operator:
		references = o.references()
	case *SearchConfig:
		references = o.references()
	case *SearchDictionary:
		references = o.references()
	case *Statistics:
		references = o.references()
	case *PublicationMember:
		references = o.references()
	case *Cast:
		references = o.references()
	case *Extension:
		references = slices.DeleteFunc([]OID{o.Schema}, func(oid OID) bool { return oid == PgCatalog || oid == InformationSchema })
	case *Relation:
		parts = append(o.FileNodes(), o.OID|RowArrayBit)
		references = o.references()
		for _, ix := range o.Indexes {
			parts = append(parts, ix.OID)
		}
		for _, c := range o.Constraints() {
			parts = append(parts, c.OID)
		}
		for _, p := range o.Policies {
			parts = append(parts, p.OID)
		}
		for _, t := range o.Triggers {
			parts = append(parts, t.OID)
		}
	}
	return parts, append(append(references, rolesUsed(object)...), object.Head().Parent)
}

// References returns what an object, which may be nil, depends on.
func References(object Object) []OID {
	if object == nil {
		return nil
	}
	_, references := links(object)
	return references
}

// Exists reports whether an OID is an object's, or that of a part of one.
func (s *Snapshot) Exists(oid OID) bool {
	_, isPart := s.owners.Get(oid)
	return isPart || s.Object(oid) != nil
}

// Object returns the object with the given OID, or nil.
func (s *Snapshot) Object(oid OID) Object {
	object, _ := s.objects.Get(oid)
	return object
}

// LastOID returns the highest OID of an object.
func (s *Snapshot) LastOID() OID {
	oid, _, _ := s.objects.Max()
	return oid
}

// Relation returns the relation with the given OID, or nil.
func (s *Snapshot) Relation(oid OID) *Relation {
	r, _ := s.Object(oid).(*Relation)
	return r
}

// Schema returns the schema with the given OID, or nil.
func (s *Snapshot) Schema(oid OID) *Schema {
	schema, _ := s.Object(oid).(*Schema)
	return schema
}

// Owner returns the object that an index, constraint, file node or array type is part of, or nil.
func (s *Snapshot) Owner(part uint32) Object {
	owner, _ := s.owners.Get(part)
	return s.Object(owner)
}

// TableOf returns the table that owns an index or a file node, or nil.
func (s *Snapshot) TableOf(part uint32) *Relation {
	owner, _ := s.owners.Get(part)
	return s.Relation(owner)
}

// Find returns the OID that a name stands for, or zero.
func (s *Snapshot) Find(name Name) OID {
	oid, _ := s.names.Get(string(name.Key()))
	return oid
}

// withPrefix returns, in order, the objects whose names start as the given one does.
func withPrefix[T Object](s *Snapshot, start Name) (found []T) {
	prefix := string(start.Key())
	s.names.Ascend(prefix, func(key string, oid OID) bool {
		matches := strings.HasPrefix(key, prefix)
		if matches {
			found = append(found, s.Object(oid).(T))
		}
		return matches
	})
	return found
}

// CreateTS returns the timestamp at which a file node's creation committed, or zero
// if it has not.
func (s *Snapshot) CreateTS(fileNode uint32) uint64 {
	created, _ := s.createTimes.Get(fileNode)
	return created
}

// Dependents yields, in OID order, the objects that depend on the given one
// or are its children. The children of OID zero are the databases, the
// roles and the system schemas.
func (s *Snapshot) Dependents(oid OID) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		s.dependents.Ascend(uint64(oid)<<32, func(pair uint64, _ struct{}) bool {
			return OID(pair>>32) == oid && yield(s.Object(OID(pair)))
		})
	}
}

// Reference is a foreign key together with the table that has it.
type Reference struct {
	Child *Relation
	Key   *ForeignKey
}

// ReferencesTo returns the foreign keys that point at a table.
func (s *Snapshot) ReferencesTo(table OID) []Reference {
	var references []Reference
	for object := range s.Dependents(table) {
		if child, ok := object.(*Relation); ok {
			for i := range child.ForeignKeys {
				if child.ForeignKeys[i].Parent == table {
					references = append(references, Reference{child, &child.ForeignKeys[i]})
				}
			}
		}
	}
	return references
}
