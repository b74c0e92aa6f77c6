package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// indexMethod returns the access method of a name.
func (d runner) indexMethod(name string) *indexam.Method {
	if name == "rtree" {
		d.notice(pgerr.SuccessfulCompletion, `substituting access method "gist" for obsolete method "rtree"`)
		name = "gist"
	}
	method := indexam.MethodNamed(name)
	if method == nil {
		fail(pgerr.UndefinedObject, `access method "%s" does not exist`, name)
	}
	return method
}

func lacks(method *indexam.Method, feature string) {
	fail(pgerr.FeatureNotSupported, `access method "%s" does not support %s`, method.Name, feature)
}

// opclassName returns the name of an operator class as it was written, which must be visible so.
func (d runner) opclassName(method string, parts []*pg.Node) string {
	cat, name := d.Catalog(), d.rangeVar(parts)
	if name.Schemaname != "" {
		d.schema(name.Schemaname)
	}
	c := indexam.Find(method, name.Relname)
	if c == nil || name.Schemaname == "" && !cat.Sees(c.Extension) ||
		name.Schemaname != "" && cat.FindSchema(name.Schemaname) != cat.SchemaOf(c.Extension) {
		written := strings.TrimPrefix(name.Schemaname+"."+name.Relname, ".")
		fail(pgerr.UndefinedObject, `operator class "%s" does not exist for access method "%s"`, written, method)
	}
	return c.Name
}

// requireOpclass returns the named operator class, or else the default one, if it can index a type.
func (d runner) requireOpclass(method, name string, t *types.Type) *indexam.Opclass {
	d.lockTypesIn(t, map[catalog.OID]bool{})
	c := indexam.Resolve(method, name, t)
	switch {
	case name != "" && c == nil:
		fail(pgerr.UndefinedObject, `operator class "%s" does not exist for access method "%s"`, name, method)
	case name != "" && !c.Accepts(t):
		fail(pgerr.DatatypeMismatch, `operator class "%s" does not accept data type %s`, name, t)
	case method == indexam.Btree && name != "" && t.Underlying() == types.Citext && c.Extension == "": // the class would heed case
		unsupported(`operator class "%s" for type %s`, name, t)
	}
	installed := c != nil && d.Catalog().SchemaOf(c.Extension) != 0
	needsOrder := c == nil || c.Scheme == indexam.Whole || c.Scheme == indexam.Elements
	if !installed && method != indexam.Btree || needsOrder && !t.Ordered() {
		pgerr.Raise(pgerr.New(pgerr.UndefinedObject, `data type %s has no default operator class for access method "%s"`, t, method).
			WithHint("You must specify an operator class for the index or define a default operator class for the data type."))
	}
	return c
}

// fitKey checks a key's operator class against its type, and records the extension that the class needs.
func (d runner) fitKey(method string, key *catalog.IndexKey, t *types.Type) *indexam.Opclass {
	c := d.requireOpclass(method, key.Opclass, t)
	key.Extension = 0
	if c != nil && c.Extension != "" {
		key.Extension = d.Catalog().Extension(c.Extension).OID
	}
	return c
}

// parameters checks storage parameters or the options of an operator class, and returns each as name=value.
func parameters(known []indexam.Parameter, nodes []*pg.Node) (options []string) {
	for _, node := range nodes {
		o := node.GetDefElem()
		i := slices.IndexFunc(known, func(p indexam.Parameter) bool { return p.Name == o.Defname })
		switch {
		case o.Defnamespace != "":
			fail(pgerr.InvalidParameterValue, `unrecognized parameter namespace "%s"`, o.Defnamespace)
		case i < 0:
			fail(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, o.Defname)
		case len(withoutOption(slices.Clone(options), o.Defname)) < len(options):
			fail(pgerr.InvalidParameterValue, `parameter "%s" specified more than once`, o.Defname)
		}
		requireParameterValue(known[i], optionText(o))
		options = append(options, o.Defname+"="+optionText(o))
	}
	return options
}

var parameterKinds = [...]string{
	indexam.Integer: "integer", indexam.Real: "floating point", indexam.Boolean: "boolean", indexam.OnOffAuto: "enum",
}

func requireParameterValue(p indexam.Parameter, value string) {
	var valid bool
	var number float64
	switch p.Kind {
	case indexam.Boolean:
		_, valid = types.ParseBool(value)
	case indexam.OnOffAuto:
		valid = slices.Contains([]string{"on", "off", "auto"}, strings.ToLower(value))
	default:
		var err error
		number, err = strconv.ParseFloat(value, 64)
		valid = err == nil
	}
	if !valid {
		fail(pgerr.InvalidParameterValue, `invalid value for %s option "%s": %s`, parameterKinds[p.Kind], p.Name, value)
	}
	if !(p.Min <= number && number <= p.Max) {
		decimals := 0
		if p.Kind == indexam.Real {
			decimals = 6
		}
		pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, `value %s out of bounds for option "%s"`, value, p.Name).
			WithDetail(`Valid values are between "%.*f" and "%.*f".`, decimals, p.Min, decimals, p.Max))
	}
}

// dropDefaultOpclass forgets that key i names the default operator class of its type in old, so that it follows a change of type.
func (d runner) dropDefaultOpclass(ix *catalog.Index, i int, old *catalog.Relation) {
	key := &ix.Keys[i]
	if key.Opclass == "" || key.Options != "" {
		return
	}
	if c := indexam.Resolve(ix.AccessMethod(), "", d.keyType(old, *key)); c != nil && c.Name == key.Opclass {
		key.Opclass = ""
	}
}
