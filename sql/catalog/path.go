package catalog

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Path is a catalog as one connection sees it: one database, searched in the
// order of search_path.
type Path struct {
	*Snapshot
	Database OID
	// User is the current role.
	User Authority
	// Temporary is the connection's temporary schema, or zero.
	Temporary OID
	// Named holds the schemas of search_path that the user may use. Searched
	// adds those that are searched without being named.
	Named, Searched []OID
	// Extensions holds those of the database, apart from PLpgSQL.
	Extensions []*Extension
	// Casts holds the users' casts, which Registry has besides what is compiled in.
	Casts    []*Cast
	Registry *Registry
	// allCasts is set if ForDefinition has left some out.
	allCasts []*Cast
	// internal is set by AsSuperuser.
	internal bool
}

// NewPath resolves a search path. temporary names the connection's temporary
// schema, which need not exist.
func NewPath(s *Snapshot, database OID, searchPath []string, user OID, temporary string) *Path {
	p := &Path{
		Snapshot: s, Database: database, User: s.Authority(user, database), Temporary: s.Find(Name{database, SchemaNames, temporary}),
	}
	for _, name := range searchPath {
		if name == "$user" {
			name = p.User.Name
		}
		if oid := p.FindSchema(name); oid != 0 && !slices.Contains(p.Named, oid) && p.CheckUsage(name) == nil {
			p.Named = append(p.Named, oid)
		}
	}
	for _, oid := range []OID{p.Temporary, PgCatalog} {
		if oid != 0 && !slices.Contains(p.Named, oid) {
			p.Searched = append(p.Searched, oid)
		}
	}
	p.Searched = append(p.Searched, p.Named...)
	p.Extensions = withPrefix[*Extension](s, Name{database, ExtensionNames, ""})
	p.setCasts(withPrefix[*Cast](s, Name{database, CastNames, ""}))
	return p
}

// FindSchema returns the OID of the named schema, or zero.
func (p *Path) FindSchema(name string) OID {
	if name == "pg_temp" {
		return p.Temporary
	}
	if oid := p.Find(Name{0, SchemaNames, name}); oid != 0 {
		return oid
	}
	return p.Find(Name{p.Database, SchemaNames, name})
}

// Schemas returns the database's schemas, the system's first.
func (p *Path) Schemas() []*Schema {
	schemas := []*Schema{p.Schema(PgCatalog), p.Schema(InformationSchema)}
	for object := range p.Dependents(p.Database) {
		if schema, ok := object.(*Schema); ok {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

// Relations yields the relations of all the database's schemas.
func (p *Path) Relations() iter.Seq[*Relation] {
	return func(yield func(*Relation) bool) {
		for _, schema := range p.Schemas() {
			for object := range p.Dependents(schema.OID) {
				if r, ok := object.(*Relation); ok && !yield(r) {
					return
				}
			}
		}
	}
}

// Holds reports whether a relation is in this database, or is the system's.
func (p *Path) Holds(r *Relation) bool {
	return r.System != nil || p.Schema(r.Parent).Parent == p.Database
}

// RelationNames returns, in order and once each, the names of the database's relations and indexes that have a prefix.
func (p *Path) RelationNames(prefix string) (names []string) {
	for _, schema := range p.Schemas() {
		first := string(Name{schema.OID, RelationNames, prefix}.Key())
		p.names.Ascend(first, func(key string, _ OID) bool {
			if strings.HasPrefix(key, first) {
				names = append(names, key[len(first)-len(prefix):])
			}
			return strings.HasPrefix(key, first)
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Lookup returns what a name stands for, or zero. An empty schema means the search path.
func (p *Path) Lookup(class Class, schema, name string) OID {
	searched := p.Searched
	if schema != "" {
		searched = []OID{p.FindSchema(schema)}
	}
	for _, parent := range searched {
		if class == CollationNames && parent == PgCatalog {
			if c := locale.PredefinedNamed(name).Collation; c != nil {
				return c.OID
			}
		}
		if oid := p.compiledSearchObject(Name{parent, class, name}); oid != 0 {
			return oid
		}
		if class == TypeNames {
			if t := p.compiledType(parent, name); t != nil {
				return t.OID
			}
		}
		if oid := p.Find(Name{parent, class, name}); oid != 0 {
			return oid
		}
		if class == TypeNames {
			if r := p.Relation(p.Find(Name{parent, RelationNames, name})); r != nil && r.Kind != KindSequence {
				return r.OID
			}
		}
	}
	return 0
}

// CheckDatabase refuses a name's database qualifier unless it is the current database.
func (p *Path) CheckDatabase(database, schema, name string) error {
	if database == "" || database == p.Object(p.Database).Head().Name {
		return nil
	}
	return pgerr.New(pgerr.FeatureNotSupported, `cross-database references are not implemented: "%s.%s.%s"`, database, schema, name)
}

// Display returns a quoted name, qualified unless the search path finds it.
func (p *Path) Display(class Class, schema OID, name string) string {
	key := Name{schema, class, name}
	if p.Lookup(class, "", name) == cmp.Or(p.Find(key), p.compiledSearchObject(key)) {
		return types.QuoteIdent(name)
	}
	return p.Qualified(schema, name)
}

// Qualified returns a quoted name with its schema.
func (s *Snapshot) Qualified(schema OID, name string) string {
	return types.QuoteIdent(s.Schema(schema).Name) + "." + types.QuoteIdent(name)
}

// RelationName returns a relation's name as regclass prints it.
func (p *Path) RelationName(r *Relation) string { return p.Display(RelationNames, r.Parent, r.Name) }

// TypeName returns a type's name as format_type prints it.
func (p *Path) TypeName(t *types.Type, typmod int32) string {
	object := p.TypeObject(t.OID)
	switch {
	case t.Extension != "":
		return p.memberTypeName(t)
	case object == nil:
		return t.Format(typmod)
	case t.Elem != nil:
		return p.TypeName(t.Elem, typmod) + "[]"
	case p.Lookup(TypeNames, "", t.Name) == t.OID:
		return types.QuoteIdent(t.Name)
	}
	return p.Qualified(object.Head().Parent, t.Name)
}

// RegtypeName returns a type's name as regtype prints it, which tells nothing of a modifier.
func (p *Path) RegtypeName(t *types.Type) string {
	if t.Extension == "" && p.Registry.TypeByOID(t.OID) != nil {
		return t.String()
	}
	return p.TypeName(t, -1)
}

// UndefinedRelation is the error for a relation name that stands for nothing.
func UndefinedRelation(schema, name string) *pgerr.Error {
	if schema != "" {
		name = schema + "." + name
	}
	return pgerr.New(pgerr.UndefinedTable, `relation "%s" does not exist`, name)
}

// UndefinedSchema is the error for a schema name that stands for nothing.
func UndefinedSchema(name string) *pgerr.Error {
	return pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, name)
}
