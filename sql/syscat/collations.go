package syscat

import (
	"cmp"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

const pgCollation catalog.OID = 3456

func registerCollations(reg registrar) {
	reg.tables(table{
		name: "pg_collation", oid: pgCollation, keyed: "oid collname", rows: collationRows,
		columns: `oid:oid collname:name collnamespace:oid collowner:oid collprovider:char collisdeterministic:bool
			collencoding:int4 collcollate:text collctype:text colllocale:text collicurules:text collversion:text`,
	})
	reg.scalar("pg_collation_is_visible(oid) bool", func(c call) (any, error) {
		collation := c.cat.CollationWithOID(c.oid(0))
		if collation == nil {
			return nil, nil
		}
		return c.cat.Lookup(catalog.CollationNames, "", collation.Name) == collation.OID, nil
	})
	reg.scalar("pg_collation_actual_version(oid) text", func(c call) (any, error) {
		definition := locale.PredefinedWithOID(c.oid(0)).Definition
		switch own, isOwn := c.cat.Object(c.oid(0)).(*catalog.Collation); {
		case isOwn:
			definition = own.Definition
		case c.oid(0) == locale.Default.OID:
			definition = c.cat.Object(c.cat.Database).(*catalog.Database).Locale.Definition()
		case definition.Provider == "":
			return nil, pgerr.New(pgerr.UndefinedObject, "collation with OID %d does not exist", c.oid(0))
		}
		return unlessEmpty(definition.Version()), nil
	})
	reg.scalar("pg_database_collation_actual_version(oid) text", func(c call) (any, error) {
		database, ok := c.cat.Object(c.oid(0)).(*catalog.Database)
		if !ok {
			return nil, pgerr.New(pgerr.UndefinedObject, "database with OID %d does not exist", c.oid(0))
		}
		return unlessEmpty(database.Locale.Definition().Version()), nil
	})
	reg.Declare("pg_collation_for(any) text stable nullable collation", function.Func{Eval: collationFor, KeepsUnknown: true})
}

func unlessEmpty(text string) any { return when(text != "", text) }

func collationFor(c *function.Call, _ []types.Value) (types.Value, error) {
	t := c.ArgTypes[0]
	if t != types.Unknown && t.Collation() == nil {
		return types.Null, pgerr.New(pgerr.DatatypeMismatch, "collations are not supported by type %s", t)
	}
	session, err := function.Require[executor.Session](c.Env)
	if err != nil || !c.Collation.IsDetermined() || t == types.Unknown && c.Collation == nil {
		return types.Null, err
	}
	return types.NewString(session.Executor().Catalog().CollationName(cmp.Or(c.Collation, locale.Default))), nil
}

func collationRows(s *scan) {
	var predefined []locale.Predefined
	switch {
	case s.Key == "":
		predefined = locale.AllPredefined()
	case s.keyIsName():
		predefined = append(predefined, locale.PredefinedNamed(s.Value.Str()))
	default:
		predefined = append(predefined, locale.PredefinedWithOID(oidOf(s.Value)))
	}
	for _, p := range predefined {
		if p.Collation != nil {
			s.add(collationRow(catalog.Header{OID: p.OID, Name: p.Name, Parent: catalog.PgCatalog, Owner: catalog.Superuser}, p.Definition))
		}
	}
	for c := range objectsOf[*catalog.Collation](s, catalog.CollationNames) {
		s.add(collationRow(c.Header, c.Definition))
	}
}

func collationRow(h catalog.Header, d locale.Definition) row {
	needsUTF8 := d.Provider == locale.Builtin || d.Provider == locale.Libc && !locale.IsC(d.Ctype)
	return row{
		"oid": h.OID, "collname": h.Name, "collnamespace": h.Parent, "collowner": h.Owner,
		"collprovider": string(cmp.Or(d.Provider, "d")), "collisdeterministic": !d.Nondeterministic,
		"collencoding": choose(needsUTF8, utf8Encoding, -1), "collcollate": unlessEmpty(d.Collate), "collctype": unlessEmpty(d.Ctype),
		"colllocale": unlessEmpty(d.Locale), "collversion": when(d.Provider != "", unlessEmpty(d.Version())),
	}
}

// collationOf returns the OID of the collation that a descriptor refers to, or else that of the type's, or zero.
func (s *scan) collationOf(t *types.Type, ref string) catalog.OID {
	if c := cmp.Or(s.Catalog.Collation(ref), t.Collation()); c != nil {
		return c.OID
	}
	return 0
}

// dependOnCollation adds a dependency if ref is a user's collation.
func (s *scan) dependOnCollation(from address, ref string) {
	if oid := catalog.UserCollation(ref); oid != 0 {
		s.depend(from, address{class: pgCollation, oid: oid}, normal)
	}
}

// collationNamed returns information_schema's columns for a collation, which are NULL for the default one or none.
func (s *scan) collationNamed(c *locale.Collation) row {
	if c.IsDefault() {
		return nil
	}
	return s.qualified("collation", s.Catalog.Schema(s.Catalog.CollationSchema(c.OID)).Name, c.Name)
}
