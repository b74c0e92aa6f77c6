package ddl

import (
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

var searchClasses = map[pg.ObjectType]catalog.Class{
	pg.ObjectType_OBJECT_TSCONFIGURATION: catalog.SearchConfigNames, pg.ObjectType_OBJECT_TSDICTIONARY: catalog.DictionaryNames,
}

func (d runner) searchOID(class catalog.Class, parts []string) (catalog.OID, error) {
	schema, name, err := bind.Qualify(d.Catalog(), parts)
	pgerr.Check(err)
	return d.Catalog().FindSearchObject(class, schema, name)
}

// findSearchObject returns the user's configuration or dictionary that a statement names. A built-in one cannot be changed.
func (d runner) findSearchObject(kind pg.ObjectType, name *pg.Node) (_ catalog.Object, missing *pgerr.Error) {
	class := searchClasses[kind]
	oid, err := d.searchOID(class, bind.Strings(name.GetList().GetItems()))
	if pgerr.Is(err, pgerr.UndefinedObject) || pgerr.Is(err, pgerr.InvalidSchemaName) {
		return nil, pgerr.From(err)
	}
	pgerr.Check(err)
	if oid < catalog.FirstUserOID {
		unsupported("changing the built-in text search %s %s", class.SearchKind(), d.Catalog().SearchObject(class, oid).Name)
	}
	return d.Catalog().Object(oid), nil
}

func (d runner) newSearchObject(n *pg.DefineStmt) catalog.Header {
	name := d.rangeVar(n.Defnames)
	schema := d.creationSchema(name, false)
	key := catalog.Name{Parent: schema.OID, Class: searchClasses[n.Kind], Name: name.Relname}
	if d.Catalog().Lookup(key.Class, schema.Name, key.Name) != 0 {
		pgerr.Raise(alreadyExists(key))
	}
	return d.header(schema.OID, name.Relname)
}

// optionName returns the parts of the name that an option gives.
func optionName(o *pg.DefElem) []string {
	if name := o.Arg.GetTypeName(); name != nil {
		return bind.Strings(name.Names)
	}
	return []string{optionText(o)}
}

func (d runner) createSearchConfig(n *pg.DefineStmt) {
	c := &catalog.SearchConfig{Header: d.newSearchObject(n), Mapping: map[fulltext.TokenType][]catalog.OID{}}
	given := map[string]bool{}
	for _, node := range n.Definition {
		o := node.GetDefElem()
		given[o.Defname] = true
		switch name := strings.Join(optionName(o), "."); o.Defname {
		case "parser":
			if strings.TrimPrefix(name, "pg_catalog.") != fulltext.ParserName {
				fail(pgerr.UndefinedObject, `text search parser "%s" does not exist`, name)
			}
		case "copy":
			source := pgerr.Must(d.Catalog().SearchConfig(pgerr.Must(d.searchOID(catalog.SearchConfigNames, optionName(o)))))
			clear(c.Mapping)
			for i, dictionaries := range source.Mapping {
				for _, dictionary := range dictionaries {
					c.Mapping[fulltext.TokenType(i)] = append(c.Mapping[fulltext.TokenType(i)], dictionary.OID)
				}
			}
		default:
			fail(pgerr.SyntaxError, `text search configuration parameter "%s" not recognized`, o.Defname)
		}
	}
	if len(given) > 1 {
		fail(pgerr.SyntaxError, "cannot specify both PARSER and COPY options")
	}
	d.putSearchConfig(c)
}

func (d runner) putSearchConfig(c *catalog.SearchConfig) {
	c.Extensions = nil
	for _, oid := range slices.Concat(slices.Collect(maps.Values(c.Mapping))...) {
		if e := d.Catalog().ExtensionWithDictionary(oid); e != nil && !slices.Contains(c.Extensions, e.OID) {
			c.Extensions = append(c.Extensions, e.OID)
		}
	}
	d.put(c)
}

// tokenTypesNamed returns every type if the list is empty.
func tokenTypesNamed(names []string) (found []fulltext.TokenType) {
	var aliases []string
	for t := fulltext.TokenType(1); t <= fulltext.LastTokenType; t++ {
		aliases = append(aliases, t.Alias())
		if len(names) == 0 || slices.Contains(names, t.Alias()) {
			found = append(found, t)
		}
	}
	for _, name := range names {
		if !slices.Contains(aliases, name) {
			fail(pgerr.InvalidParameterValue, `token type "%s" does not exist`, name)
		}
	}
	return found
}

func (d runner) alterSearchConfig(n *pg.AlterTSConfigurationStmt) {
	c := d.named(pg.ObjectType_OBJECT_TSCONFIGURATION, pg.MakeListNode(n.Cfgname)).(*catalog.SearchConfig)
	c.Mapping = maps.Collect(maps.All(c.Mapping))
	tokenTypes := tokenTypesNamed(bind.Strings(n.Tokentype))
	var dictionaries []catalog.OID
	for _, name := range n.Dicts {
		dictionaries = append(dictionaries, pgerr.Must(d.searchOID(catalog.DictionaryNames, bind.Strings(name.GetList().GetItems()))))
	}
	for _, t := range tokenTypes {
		switch mapped := slices.Clone(c.Mapping[t]); {
		case n.Replace:
			for i, oid := range mapped {
				if oid == dictionaries[0] {
					mapped[i] = dictionaries[1]
					c.Mapping[t] = mapped
				}
			}
		case dictionaries == nil && mapped == nil:
			d.raiseOrSkip(n.MissingOk, pgerr.New(pgerr.UndefinedObject, `mapping for token type "%s" does not exist`, t.Alias()))
		case dictionaries == nil:
			delete(c.Mapping, t)
		case mapped != nil && !n.Override:
			fail(pgerr.UniqueViolation, `mapping for token type "%s" already exists`, t.Alias())
		default:
			c.Mapping[t] = dictionaries
		}
	}
	d.putSearchConfig(c)
	d.reindexUsersOf(c.OID)
}

func (d runner) createSearchDictionary(n *pg.DefineStmt) {
	dictionary := &catalog.SearchDictionary{Header: d.newSearchObject(n)}
	for _, node := range n.Definition {
		if o := node.GetDefElem(); o.Defname == "template" {
			dictionary.Template = d.searchTemplate(optionName(o))
		} else {
			dictionary.Options = append(dictionary.Options, fulltext.Option{Name: o.Defname, Value: optionText(o)})
		}
	}
	if dictionary.Template == 0 {
		fail(pgerr.InvalidObjectDefinition, "text search template is required")
	}
	if e := d.Catalog().ExtensionWithDictionary(dictionary.Template); e != nil {
		dictionary.Extension = e.OID
	}
	d.putSearchDictionary(dictionary)
}

func (d runner) searchTemplate(parts []string) catalog.OID {
	schema, name, err := bind.Qualify(d.Catalog(), parts)
	pgerr.Check(err)
	for oid, known := range fulltext.Templates {
		home := d.Catalog().TemplateSchema(oid)
		reached := home == d.Catalog().FindSchema(schema) || schema == "" && slices.Contains(d.Catalog().Searched, home)
		if known == name && home != 0 && reached {
			return oid
		}
	}
	if slices.Contains([]string{"ispell", "synonym", "thesaurus"}, name) {
		unsupported("the text search template %s", name)
	}
	fail(pgerr.UndefinedObject, `text search template "%s" does not exist`, strings.Join(parts, "."))
	return 0
}

func (d runner) putSearchDictionary(dictionary *catalog.SearchDictionary) {
	pgerr.Must(fulltext.NewDictionary(dictionary.OID, dictionary.Name, dictionary.Template, dictionary.Options))
	d.put(dictionary)
}

func (d runner) alterSearchDictionary(n *pg.AlterTSDictionaryStmt) {
	dictionary := d.named(pg.ObjectType_OBJECT_TSDICTIONARY, pg.MakeListNode(n.Dictname)).(*catalog.SearchDictionary)
	options := slices.Clone(dictionary.Options)
	for _, node := range n.Options {
		o := node.GetDefElem()
		options = slices.DeleteFunc(options, func(old fulltext.Option) bool { return old.Name == o.Defname })
		if o.Arg != nil {
			options = append(options, fulltext.Option{Name: o.Defname, Value: optionText(o)})
		}
	}
	dictionary.Options = options
	d.putSearchDictionary(dictionary)
	changed := []catalog.OID{dictionary.OID}
	for user := range d.Catalog().Dependents(dictionary.OID) {
		changed = append(changed, user.Head().OID)
	}
	d.reindexUsersOf(changed...)
}

// reindexUsersOf rebuilds the indexes whose keys may follow some configurations or dictionaries, which have changed.
// PostgreSQL leaves them as they are, and then finds other rows with them than without.
func (d runner) reindexUsersOf(changed ...catalog.OID) {
	for _, r := range slices.Collect(d.Catalog().Relations()) {
		if r.FileNode == 0 || !slices.ContainsFunc(r.Indexes, hasExpression) {
			continue
		}
		for _, oid := range pgerr.Must(bind.IndexesSearchingBy(d.Context(), r, changed)) {
			if r.Temporary && r.Parent != d.Catalog().Temporary {
				fail(pgerr.ObjectInUse, `index "%s" of another session's temporary table uses it`, r.Index(oid).Name)
			}
			d.lock(r.OID, txn.AccessExclusive)
			if current := d.Catalog().Relation(r.OID); current != nil && current.Index(oid) != nil && current.Index(oid).Valid() {
				d.reindexTable(current, current.Index(oid), false)
			}
		}
	}
}

func hasExpression(ix catalog.Index) bool {
	return ix.Predicate != nil || slices.ContainsFunc(ix.Keys, func(key catalog.IndexKey) bool { return key.Expr != nil })
}
