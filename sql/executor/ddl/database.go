package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// databaseOptions gives the values, in lower case, that each option of CREATE DATABASE may have.
var databaseOptions = map[string][]string{
	"template": {"template0", "template1"}, "encoding": {"utf8", "utf-8", "unicode"},
	"tablespace": {"pg_default"}, "connection_limit": {"-1"},
	"locale_provider": {"libc", "builtin"}, "locale": localeNames, "lc_collate": localeNames, "lc_ctype": localeNames,
	"builtin_locale": {"c", "c.utf-8", "c.utf8"},
}

var localeNames = []string{"c", "posix", "c.utf-8", "c.utf8"}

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
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(o.Location))
		case o.Defname == "owner":
			database.Owner = d.roleNamed(value).OID
			d.requireBecome(d.roleNamed(value))
		case !slices.Contains(databaseOptions[o.Defname], strings.ToLower(value)):
			unsupported("a database with %s %s", strings.ToUpper(o.Defname), value)
		}
		options[o.Defname] = value
	}
	database.Locale = databaseLocale(options)
	d.put(database)
	d.put(publicSchema(d.newOID(), database.OID))
}

// databaseLocale reads the options of CREATE DATABASE. What they leave open is as in a template with the built-in C.UTF-8.
func databaseLocale(options map[string]string) catalog.DatabaseLocale {
	emptyIfC := func(name string) string {
		if strings.EqualFold(name, "C") || strings.EqualFold(name, "POSIX") {
			return ""
		}
		return name
	}
	chosen := catalog.DatabaseLocale{
		Collate: emptyIfC(cmp.Or(options["lc_collate"], options["locale"])),
		Ctype:   emptyIfC(cmp.Or(options["lc_ctype"], options["locale"])),
	}
	provider := strings.ToLower(options["locale_provider"])
	builtin := options["builtin_locale"]
	if provider == "" && builtin == "" && options["lc_ctype"] != "" {
		// Only libc heeds LC_CTYPE, so the option would otherwise be ignored.
		if chosen.Ctype == "" {
			return chosen
		}
		builtin = chosen.Ctype
	}
	switch {
	case provider == "libc" && builtin != "":
		fail(pgerr.InvalidObjectDefinition, "BUILTIN_LOCALE cannot be specified unless locale provider is builtin")
	case provider == "libc" && chosen.Ctype != "":
		pgerr.Raise(pgerr.Unsupported("the locale %s of the provider libc", chosen.Ctype).WithHint("Use LOCALE_PROVIDER builtin."))
	case provider == "libc":
	case emptyIfC(cmp.Or(builtin, options["locale"], catalog.UnicodeLocale)) == "":
		chosen.Builtin = "C"
	default:
		chosen.Builtin = catalog.UnicodeLocale
	}
	return chosen
}

func (d runner) database(name string, missingOK bool) catalog.OID {
	oid := d.Catalog().Find(catalog.Name{Class: catalog.DatabaseNames, Name: name})
	if oid == 0 {
		d.raiseOrSkip(missingOK, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name))
	}
	return oid
}

// dropDatabase ends no connections, even under FORCE: it waits a little for them, and then refuses.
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
	if others := pgerr.Must(d.BlockConnections(oid)); others > 0 && len(n.Options) > 0 {
		unsupported("ending other connections by DROP DATABASE with FORCE")
	} else if others > 0 {
		pgerr.Raise(pgerr.New(pgerr.ObjectInUse, `database "%s" is being accessed by other users`, n.Dbname).
			WithDetail("There are %d other sessions using the database.", others))
	}
	d.dropSilently(part{owner: oid})
}
