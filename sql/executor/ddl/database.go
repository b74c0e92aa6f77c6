package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
)

// databaseOptions gives the values, in lower case, that each option of CREATE DATABASE may have.
var databaseOptions = map[string][]string{
	"template": {"template0", "template1"}, "encoding": {"utf8", "utf-8", "unicode"},
	"tablespace": {"pg_default"}, "connection_limit": {"-1"},
}

// localeOptions are read by databaseLocale. COLLATION_VERSION, which is for pg_upgrade, says nothing about txdb's tables.
var localeOptions = []string{"locale_provider", "locale", "lc_collate", "lc_ctype", "builtin_locale", "icu_locale", "collation_version"}

func (d runner) createDatabase(n *pg.CreatedbStmt) {
	d.requireNoBlock("CREATE DATABASE")
	d.requireCreateDB("create")
	database := &catalog.Database{Header: d.header(0, n.Dbname)}
	options := map[string]string{}
	for _, node := range n.Options {
		o := node.GetDefElem()
		value := optionText(o)
		switch {
		case o.Arg == nil: // DEFAULT
			continue
		case options[o.Defname] != "" && options[o.Defname] != value:
			pgerr.Raise(errConflictingOptions().At(o.Location))
		case o.Defname == "owner":
			database.Owner = d.roleNamed(value).OID
			d.requireBecome(d.roleNamed(value))
		case slices.Contains(localeOptions, o.Defname):
		case !slices.Contains(databaseOptions[o.Defname], strings.ToLower(value)):
			unsupported("a database with %s %s", strings.ToUpper(o.Defname), value)
		}
		options[o.Defname] = value
	}
	database.Locale = d.databaseLocale(options)
	d.put(database)
	d.put(publicSchema(d.newOID(), database.OID))
}

// databaseLocale reads the options of CREATE DATABASE. What they leave open is as in a template with the built-in C.UTF-8.
func (d runner) databaseLocale(options map[string]string) catalog.DatabaseLocale {
	provider := databaseProvider(options)
	libcName := func(category string) string {
		name := cmp.Or(options[category], options["locale"], "C")
		_, err := locale.Definition{Provider: locale.Libc, Collate: name, Ctype: name}.Collator()
		switch {
		case locale.IsC(name), err != nil && provider != locale.Libc && options[category] == "":
			return ""
		case pgerr.Is(err, pgerr.InvalidParameterValue):
			pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `invalid %s locale name: "%s"`, strings.ToUpper(category), name).
				WithHint("If the locale name is specific to ICU, use ICU_LOCALE."))
		}
		return name
	}
	chosen := catalog.DatabaseLocale{Collate: libcName("lc_collate"), Ctype: libcName("lc_ctype")}
	switch {
	case provider != locale.Builtin && options["builtin_locale"] != "":
		fail(pgerr.InvalidObjectDefinition, "BUILTIN_LOCALE cannot be specified unless locale provider is builtin")
	case provider != locale.ICU && options["icu_locale"] != "":
		fail(pgerr.InvalidObjectDefinition, "ICU locale cannot be specified unless locale provider is ICU")
	case provider == locale.ICU && cmp.Or(options["icu_locale"], options["locale"]) == "":
		fail(pgerr.InvalidParameterValue, "LOCALE or ICU_LOCALE must be specified")
	case provider == locale.ICU:
		chosen.ICU = d.standardTag(cmp.Or(options["icu_locale"], options["locale"]))
	case provider == locale.Builtin:
		chosen.Builtin = cmp.Or(options["builtin_locale"], options["locale"], locale.UnicodeLocale)
		if options["locale_provider"] == "" { // the provider would otherwise ignore LC_CTYPE
			chosen.Builtin = cmp.Or(options["builtin_locale"], options["lc_ctype"], chosen.Builtin)
		}
		if locale.IsC(chosen.Builtin) {
			chosen.Builtin = "C"
		} else if locale.IsCodePointOrder(chosen.Builtin) {
			chosen.Builtin = locale.UnicodeLocale
		}
	}
	pgerr.Must(chosen.Definition().Collator())
	return chosen
}

// databaseProvider returns the provider that the options name. If they name none, it is one that heeds them all.
func databaseProvider(options map[string]string) locale.Provider {
	namesLanguage := func(option string) bool { return options[option] != "" && !locale.IsCodePointOrder(options[option]) }
	switch {
	case options["locale_provider"] != "":
		return providerNamed(options["locale_provider"], "locale")
	case options["builtin_locale"] != "":
		return locale.Builtin
	case options["icu_locale"] != "":
		return locale.ICU
	case namesLanguage("locale") || namesLanguage("lc_collate") || namesLanguage("lc_ctype") || locale.IsC(options["lc_ctype"]):
		return locale.Libc
	}
	return locale.Builtin
}

func (d runner) database(name string, missingOK bool) catalog.OID {
	oid := d.Catalog().Find(catalog.Name{Class: catalog.DatabaseNames, Name: name})
	if oid == 0 {
		d.raiseOrSkip(missingOK, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name))
	}
	return oid
}

// dropDatabase waits a little for connections that are closing, and then refuses.
func (d runner) dropDatabase(n *pg.DropdbStmt) {
	d.requireNoBlock("DROP DATABASE")
	oid := d.database(n.Dbname, n.MissingOk)
	if oid == 0 {
		return
	}
	d.requireOwner(d.Catalog().Object(oid))
	if oid == d.Catalog().Database {
		fail(pgerr.ObjectInUse, "cannot drop the currently open database")
	}
	d.requireNoSubscriptions(oid)
	if force := len(n.Options) > 0; force {
		pgerr.Check(d.Disconnect(oid))
	}
	if others := pgerr.Must(d.BlockConnections(oid)); others > 0 {
		pgerr.Raise(pgerr.New(pgerr.ObjectInUse, `database "%s" is being accessed by other users`, n.Dbname).
			WithDetail("There are %d other sessions using the database.", others))
	}
	d.dropSilently(part{owner: oid})
	d.Txn().DropRelation(table.Prefix(oid)) // its sagas
}
