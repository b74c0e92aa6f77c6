package catalog

import (
	"slices"

	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/pgerr"
)

// SearchConfig is a text search configuration that a user has made.
type SearchConfig struct {
	Header
	// Mapping lists the dictionaries of each type of token.
	Mapping map[fulltext.TokenType][]OID `json:"mapping,omitempty"`
	// Extensions are those that have one of the dictionaries.
	Extensions []OID `json:"extensions,omitempty"`
}

func (c *SearchConfig) references() []OID {
	oids := slices.Clone(c.Extensions)
	for _, dictionaries := range c.Mapping {
		oids = append(oids, dictionaries...)
	}
	slices.Sort(oids)
	return slices.DeleteFunc(slices.Compact(oids), func(oid OID) bool { return oid < FirstUserOID })
}

// Needs reports whether the configuration depends on an object.
func (c *SearchConfig) Needs(use Use) bool { return slices.Contains(c.references(), use.OID) }

// SearchDictionary is a text search dictionary that a user has made.
type SearchDictionary struct {
	Header
	Template OID               `json:"template"`
	Options  []fulltext.Option `json:"options,omitempty"`
	// Extension is the one that has the template, if any.
	Extension OID `json:"extension,omitempty"`

	resolved *fulltext.Dictionary
}

func (d *SearchDictionary) resolve() (err error) {
	d.resolved, err = fulltext.NewDictionary(d.OID, d.Name, d.Template, d.Options)
	return err
}

func (d *SearchDictionary) references() []OID { return slices.DeleteFunc([]OID{d.Extension}, IsPinned) }

// Needs reports whether the dictionary depends on an object.
func (d *SearchDictionary) Needs(use Use) bool { return d.Extension == use.OID }

// CompiledSearchObjects returns the built-in configurations, or the built-in dictionaries and those of the database's extensions.
func (p *Path) CompiledSearchObjects(class Class) (all []Header) {
	switch class {
	case SearchConfigNames:
		for _, c := range fulltext.Configs {
			all = append(all, Header{OID: c.OID, Parent: PgCatalog, Name: c.Name, Owner: Superuser})
		}
	case DictionaryNames:
		for _, d := range fulltext.Dictionaries {
			all = append(all, Header{OID: d.OID, Parent: PgCatalog, Name: d.Name, Owner: Superuser})
		}
		for _, e := range p.Extensions {
			if d := p.Members(e).Dictionary; d != nil {
				all = append(all, Header{OID: d.OID, Parent: e.Schema, Name: d.Name, Owner: e.Owner})
			}
		}
	}
	return all
}

// compiledSearchObject returns the compiled-in configuration or dictionary of a name, or zero.
func (p *Path) compiledSearchObject(key Name) OID {
	for _, head := range p.CompiledSearchObjects(key.Class) {
		if head.Name == key.Name && head.Parent == key.Parent {
			return head.OID
		}
	}
	return 0
}

// ExtensionWithDictionary returns the installed extension that has a dictionary, or the template of one. It may be nil.
func (p *Path) ExtensionWithDictionary(oid OID) *Extension {
	for _, e := range p.Extensions {
		if d := p.Members(e).Dictionary; d != nil && (d.OID == oid || d.Template == oid) {
			return e
		}
	}
	return nil
}

// SearchClass returns the class of names of a configuration or a dictionary, and zero for any other object.
func SearchClass(object Object) Class {
	switch object.(type) {
	case *SearchConfig:
		return SearchConfigNames
	case *SearchDictionary:
		return DictionaryNames
	}
	return 0
}

// SearchKind returns "configuration" or "dictionary".
func (c Class) SearchKind() string {
	if c == SearchConfigNames {
		return "configuration"
	}
	return "dictionary"
}

// SearchObject returns the header of the database's configuration or dictionary with an OID, or nil.
func (p *Path) SearchObject(class Class, oid OID) *Header {
	if object := p.Object(oid); SearchClass(object) == class && p.Schema(object.Head().Parent).Parent == p.Database {
		return object.Head()
	}
	for _, head := range p.CompiledSearchObjects(class) {
		if head.OID == oid {
			return &head
		}
	}
	return nil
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

func undefinedSearchObject(class Class, oid OID) error {
	return pgerr.New(pgerr.UndefinedObject, "text search %s with OID %d does not exist", class.SearchKind(), oid)
}

// SearchDictionary returns the dictionary with an OID.
func (p *Path) SearchDictionary(oid OID) (*fulltext.Dictionary, error) {
	if d := p.Registry.Dictionary(oid); d != nil {
		return d, nil
	}
	if p.SearchObject(DictionaryNames, oid) == nil {
		return nil, undefinedSearchObject(DictionaryNames, oid)
	}
	d := *p.Object(oid).(*SearchDictionary).resolved
	if e := p.ExtensionWithDictionary(d.Template); e != nil {
		d.Lexize = p.Members(e).Dictionary.Lexize
	}
	return &d, nil
}

// SearchConfig returns the configuration with an OID.
func (p *Path) SearchConfig(oid OID) (*fulltext.Config, error) {
	if c := fulltext.ConfigWithOID(oid); c != nil {
		return c, nil
	}
	if p.SearchObject(SearchConfigNames, oid) == nil {
		return nil, undefinedSearchObject(SearchConfigNames, oid)
	}
	own := p.Object(oid).(*SearchConfig)
	c := &fulltext.Config{OID: oid, Name: own.Name}
	for tokenType, oids := range own.Mapping {
		for _, oid := range oids {
			d, err := p.SearchDictionary(oid)
			if err != nil {
				return nil, err
			}
			c.Mapping[tokenType] = append(c.Mapping[tokenType], d)
		}
	}
	return c, nil
}

// TemplateSchema returns the schema of a template of dictionaries, or zero if the database lacks it.
func (p *Path) TemplateSchema(oid OID) OID {
	if e := p.ExtensionWithDictionary(oid); e != nil && fulltext.Templates[oid] != "" {
		return e.Schema
	}
	if oid == fulltext.SimpleTemplate || oid == fulltext.SnowballTemplate {
		return PgCatalog
	}
	return 0
}
