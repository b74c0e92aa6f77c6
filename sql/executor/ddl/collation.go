package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

var collationAttributes = []string{"from", "locale", "lc_collate", "lc_ctype", "provider", "deterministic", "rules", "version"}

var providers = map[string]locale.Provider{"builtin": locale.Builtin, "libc": locale.Libc, "icu": locale.ICU}

func (d runner) createCollation(n *pg.DefineStmt) {
	name := d.rangeVar(n.Defnames)
	schema := d.creationSchema(name, false).OID
	options := map[string]*pg.DefElem{}
	for _, node := range n.Definition {
		o := node.GetDefElem()
		if !slices.Contains(collationAttributes, o.Defname) {
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, `collation attribute "%s" not recognized`, o.Defname).At(o.Location))
		}
		if options[o.Defname] != nil {
			pgerr.Raise(errConflictingOptions().At(o.Location))
		}
		options[o.Defname] = o
	}
	var definition locale.Definition
	switch from := options["from"]; {
	case options["locale"] != nil && (options["lc_collate"] != nil || options["lc_ctype"] != nil):
		pgerr.Raise(errConflictingOptions().WithDetail("LOCALE cannot be specified together with LC_COLLATE or LC_CTYPE."))
	case from != nil && len(options) > 1:
		pgerr.Raise(errConflictingOptions().WithDetail("FROM cannot be specified together with any other options."))
	case from != nil:
		definition = d.copiedDefinition(from)
	default:
		definition = d.collationDefinition(options)
	}
	if key := (catalog.Name{Parent: schema, Class: catalog.CollationNames, Name: name.Relname}); d.Catalog().Find(key) != 0 {
		d.raiseOrSkip(n.IfNotExists, alreadyExists(key))
		return
	}
	d.put(&catalog.Collation{Header: d.header(schema, name.Relname), Definition: definition})
}

func errConflictingOptions() *pgerr.Error {
	return pgerr.New(pgerr.SyntaxError, "conflicting or redundant options")
}

func (d runner) copiedDefinition(from *pg.DefElem) locale.Definition {
	parts := []string{optionText(from)}
	if list := from.Arg.GetList(); list != nil {
		parts = bind.Strings(list.Items)
	} else if name := from.Arg.GetTypeName(); name != nil {
		parts = bind.Strings(name.Names)
	}
	c := pgerr.Must(bind.FindCollation(d.Catalog(), parts))
	if c.IsDefault() {
		fail(pgerr.InvalidObjectDefinition, `collation "default" cannot be copied`)
	}
	if own, ok := d.Catalog().Object(c.OID).(*catalog.Collation); ok {
		return own.Definition
	}
	return locale.PredefinedWithOID(c.OID).Definition
}

// collationDefinition reads the attributes of CREATE COLLATION. VERSION, which is for pg_upgrade, says nothing about txdb's tables.
func (d runner) collationDefinition(options map[string]*pg.DefElem) locale.Definition {
	required := func(names ...string) string {
		for _, name := range names {
			if options[name] != nil {
				return optionText(options[name])
			}
		}
		fail(pgerr.InvalidObjectDefinition, `parameter "%s" must be specified`, names[0])
		return ""
	}
	definition := locale.Definition{Provider: locale.Libc}
	if o := options["provider"]; o != nil {
		definition.Provider = providerNamed(optionText(o), "collation")
	}
	if o := options["deterministic"]; o != nil {
		deterministic, err := types.Bool.Parse(types.DefaultStyle(), optionText(o))
		if err != nil {
			fail(pgerr.SyntaxError, "deterministic requires a Boolean value")
		}
		definition.Nondeterministic = !deterministic.Bool()
	}
	switch definition.Provider {
	case locale.Libc:
		definition.Collate = required("lc_collate", "locale")
		definition.Ctype = required("lc_ctype", "locale")
	case locale.ICU:
		definition.Locale = d.standardTag(required("locale"))
	default:
		definition.Locale = builtinLocale(required("locale"))
	}
	switch {
	case definition.Nondeterministic && definition.Provider != locale.ICU:
		fail(pgerr.FeatureNotSupported, "nondeterministic collations not supported with this provider")
	case options["rules"] != nil && definition.Provider != locale.ICU:
		fail(pgerr.InvalidObjectDefinition, "ICU rules cannot be specified unless locale provider is ICU")
	case options["rules"] != nil && optionText(options["rules"]) != "":
		unsupported("a collation with RULES")
	}
	pgerr.Must(definition.Collator())
	return definition
}

func providerNamed(name, of string) locale.Provider {
	provider, known := providers[strings.ToLower(name)]
	if !known {
		fail(pgerr.InvalidObjectDefinition, "unrecognized %s provider: %s", of, name)
	}
	return provider
}

func builtinLocale(name string) string {
	if name == "C.UTF8" {
		return locale.UnicodeLocale
	}
	return name
}

// standardTag returns the BCP 47 form of an ICU locale, and reports what is doubtful about it as icu_validation_level says.
func (d runner) standardTag(name string) string {
	tag, wellFormed := locale.ParseTag(name)
	standard := tag.String()
	if !wellFormed {
		d.doubtLocale(`could not convert locale name "%s" to language tag: U_ILLEGAL_ARGUMENT_ERROR`, name)
		return name
	}
	if standard != name {
		d.notice(pgerr.SuccessfulCompletion, `using standard form "%s" for ICU locale "%s"`, standard, name)
	}
	if language := tag.Subtags[0]; !locale.IsLanguage(language) {
		d.doubtLocale(`ICU locale "%s" has unknown language "%s"`, standard, language)
	}
	return standard
}

func (d runner) doubtLocale(format string, args ...any) {
	switch d.LocaleValidation() {
	case "error":
		fail(pgerr.InvalidParameterValue, format, args...)
	case "warning":
		d.Notice(pgerr.Warning(pgerr.InvalidParameterValue, format, args...))
	case "notice":
		d.notice(pgerr.InvalidParameterValue, format, args...)
	}
}

// findCollation returns the user's collation that a statement names. A predefined one cannot be changed.
func (d runner) findCollation(name *pg.Node) (_ *catalog.Collation, missing *pgerr.Error) {
	c, err := bind.FindCollation(d.Catalog(), bind.Strings(name.GetList().GetItems()))
	if pgerr.Is(err, pgerr.UndefinedObject) || pgerr.Is(err, pgerr.InvalidSchemaName) {
		return nil, pgerr.From(err)
	}
	pgerr.Check(err)
	own, ok := d.Catalog().Object(c.OID).(*catalog.Collation)
	if !ok {
		unsupported("changing the predefined collation %s", types.QuoteIdent(c.Name))
	}
	return own, nil
}

// refreshCollation has nothing to record, since each index has its own version and is rebuilt when that is outdated.
func (d runner) refreshCollation(n *pg.AlterCollationStmt) {
	c := pgerr.Must(bind.FindCollation(d.Catalog(), bind.Strings(n.Collname)))
	if c.IsDefault() {
		pgerr.Raise(pgerr.New(pgerr.InternalError, "cannot refresh version of default collation").
			WithHint("Use ALTER DATABASE ... REFRESH COLLATION VERSION instead."))
	}
	predefined := &catalog.Collation{Header: catalog.Header{Name: c.Name, Owner: catalog.Superuser}}
	d.requireOwner(cmp.Or(d.Catalog().Object(c.OID), catalog.Object(predefined)))
	d.notice(pgerr.SuccessfulCompletion, "version has not changed")
}

func (d runner) refreshDatabaseCollation(n *pg.AlterDatabaseRefreshCollStmt) {
	d.requireOwner(d.Catalog().Object(d.database(n.Dbname, false)))
	d.notice(pgerr.SuccessfulCompletion, "version has not changed")
}

// collationRef returns what to record for a column of type t with a COLLATE clause, which may be nil.
func (d runner) collationRef(t *types.Type, clause *pg.CollateClause) string {
	return catalog.CollationRef(t, pgerr.Must(bind.Collation(d.Context(), t, clause.GetCollname())))
}

// requireKeyCollation checks the collation that an index's key has, by COLLATE or else from its column or expression.
func (d runner) requireKeyCollation(key catalog.IndexKey, derived *locale.Collation) {
	c := cmp.Or(d.Catalog().Collation(key.Collation), derived)
	if !c.IsDetermined() {
		pgerr.Raise(pgerr.New(pgerr.IndeterminateCollation, "could not determine which collation to use for index expression").
			WithHint("Use the COLLATE clause to set the collation explicitly."))
	}
	if key.IsPattern() && c.Collator().Equality() != nil {
		fail(pgerr.FeatureNotSupported, `nondeterministic collations are not supported for operator class "%s"`, key.Opclass)
	}
}

// requireOneEquality refuses a foreign key between columns whose collations may disagree on which strings are equal.
func (d runner) requireOneEquality(fk *catalog.ForeignKey, from, to *catalog.Column) {
	a, b := d.Catalog().ColumnCollation(from), d.Catalog().ColumnCollation(to)
	if a == nil || b == nil || a.OID == b.OID || a.Collator().Equality() == nil && b.Collator().Equality() == nil {
		return
	}
	pgerr.Raise(pgerr.New(pgerr.CollationMismatch, `foreign key constraint "%s" cannot be implemented`, fk.Name).WithDetail(
		`Key columns "%s" of the referencing table and "%s" of the referenced table have incompatible collations: "%s" and "%s".  `+
			"If either collation is nondeterministic, then both collations have to be the same.", from.Name, to.Name, a.Name, b.Name))
}
