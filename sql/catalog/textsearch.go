package catalog

import (
	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/pgerr"
)

// compiledSearchObject returns the compiled-in text search configuration or dictionary of a name, or zero.
func (p *Path) compiledSearchObject(key Name) OID {
	switch {
	case key.Class == SearchConfigNames && key.Parent == PgCatalog && fulltext.ConfigNamed(key.Name) != nil:
		return fulltext.ConfigNamed(key.Name).OID
	case key.Class == DictionaryNames:
		for _, d := range p.CompiledDictionaries() {
			if d.Name == key.Name && d.Parent == key.Parent {
				return d.OID
			}
		}
	}
	return 0
}

// PlacedDictionary is a text search dictionary and its place in a database.
type PlacedDictionary struct {
	*fulltext.Dictionary
	Parent, Owner OID
}

// CompiledDictionaries returns the built-in dictionaries and those of the database's extensions.
func (p *Path) CompiledDictionaries() (all []PlacedDictionary) {
	for _, d := range fulltext.Dictionaries {
		all = append(all, PlacedDictionary{d, PgCatalog, Superuser})
	}
	for _, e := range p.Extensions {
		if d := p.Members(e).Dictionary; d != nil {
			all = append(all, PlacedDictionary{d, e.Schema, e.Owner})
		}
	}
	return all
}

// SearchObject returns the header of the configuration or dictionary with an OID. It is nil if there is none in that class.
func (p *Path) SearchObject(class Class, oid OID) *Header {
	if c := fulltext.ConfigWithOID(oid); c != nil && class == SearchConfigNames {
		return &Header{OID: oid, Parent: PgCatalog, Name: c.Name, Owner: Superuser}
	}
	for _, d := range p.CompiledDictionaries() {
		if d.OID == oid && class == DictionaryNames {
			return &Header{OID: oid, Parent: d.Parent, Name: d.Name, Owner: d.Owner}
		}
	}
	return nil
}

// SearchKind returns "configuration" or "dictionary".
func (c Class) SearchKind() string {
	if c == SearchConfigNames {
		return "configuration"
	}
	return "dictionary"
}

// FindSearchObject resolves the name of a configuration or a dictionary. An empty schema means the search path.
func (p *Path) FindSearchObject(class Class, schema, name string) (OID, error) {
	if err := p.CheckUsage(schema); err != nil {
		return 0, err
	}
	if oid := p.Lookup(class, schema, name); oid != 0 {
		return oid, nil
	}
	if schema != "" && p.FindSchema(schema) == 0 {
		return 0, UndefinedSchema(schema)
	}
	if schema != "" {
		name = schema + "." + name
	}
	return 0, fulltext.Missing(class.SearchKind(), name)
}

// SearchConfig returns the configuration with an OID.
func (p *Path) SearchConfig(oid OID) (*fulltext.Config, error) {
	if c := fulltext.ConfigWithOID(oid); c != nil {
		return c, nil
	}
	return nil, pgerr.New(pgerr.UndefinedObject, "text search configuration with OID %d does not exist", oid)
}
