package syscat

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/types"
)

func registerExtensions(reg registrar) {
	reg.tables(table{
		name: "pg_extension", oid: pgExtension, rows: extensionRows,
		columns: `oid:oid extname:name extowner:oid extnamespace:oid extrelocatable:bool extversion:text extconfig:_oid extcondition:_text`,
	}, table{
		name: "pg_available_extensions", view: true, columns: `name:name default_version:text installed_version:text comment:text`,
		rows: eachAvailable(func(s *scan, e *function.Extension, installed *catalog.Extension) {
			r := row{"name": e.Name, "default_version": e.Version, "installed_version": nil, "comment": e.Comment}
			if installed != nil {
				r["installed_version"] = installed.Version
			}
			s.add(r)
		}),
	}, table{
		name: "pg_available_extension_versions", view: true,
		columns: `name:name version:text installed:bool superuser:bool=t trusted:bool=t relocatable:bool schema:name requires:_name
			comment:text`,
		rows: eachAvailable(func(s *scan, e *function.Extension, installed *catalog.Extension) {
			fixed := installed == catalog.PLpgSQL
			s.add(row{
				"name": e.Name, "version": e.Version, "installed": installed != nil, "relocatable": !fixed,
				"schema": when(fixed, "pg_catalog"), "comment": e.Comment,
			})
		}),
	})
	reg.set("pg_available_extensions() record", "name:name default_version:text comment:text", func(c call, s *scan) {
		for _, e := range availableExtensions(c.cat) {
			s.add(row{"name": e.Name, "default_version": e.Version, "comment": e.Comment})
		}
	})
}

func availableExtensions(cat *catalog.Path) []*function.Extension {
	plpgsql := &function.Extension{Name: catalog.PLpgSQL.Name, Version: catalog.PLpgSQL.Version, Comment: catalog.PLpgSQL.Comment}
	return append(slices.Clip(cat.Registry.Extensions()), plpgsql)
}

// eachAvailable returns a rows function that calls add for each extension, with its descriptor or nil.
func eachAvailable(add func(*scan, *function.Extension, *catalog.Extension)) func(*scan) {
	return func(s *scan) {
		for _, e := range availableExtensions(s.Catalog) {
			add(s, e, s.Catalog.Extension(e.Name))
		}
	}
}

func installedExtensions(cat *catalog.Path) []*catalog.Extension {
	return append([]*catalog.Extension{catalog.PLpgSQL}, cat.Extensions...)
}

func extensionRows(s *scan) {
	for _, e := range installedExtensions(s.Catalog) {
		s.add(row{
			"oid": e.OID, "extname": e.Name, "extowner": e.Owner, "extnamespace": e.Schema, "extrelocatable": e != catalog.PLpgSQL,
			"extversion": e.Version,
		})
	}
}

// compiledTypes returns the built-in types and those of the database's extensions.
func compiledTypes(cat *catalog.Path) []*types.Type {
	all := slices.Clip(cat.Registry.Types())
	for _, e := range cat.Extensions {
		all = append(all, cat.Members(e).Types()...)
	}
	return all
}

// members returns what an extension holds, by which pg_dump knows to leave it out.
func members(cat *catalog.Path, e *catalog.Extension) (found []address) {
	if e == catalog.PLpgSQL {
		return []address{{class: pgLanguage, oid: languages[catalog.LanguagePLpgSQL]}}
	}
	for _, t := range cat.Members(e).Types() {
		found = append(found, address{class: pgType, oid: t.OID})
	}
	for _, p := range cat.Registry.Procedures() {
		if p.Extension == e.Name {
			found = append(found, address{class: pgProc, oid: p.OID})
		}
	}
	for _, p := range cat.Registry.NumberedOperators() {
		if p.Extension == e.Name {
			found = append(found, address{class: pgOperator, oid: p.OID})
		}
	}
	for _, c := range compiledCasts(cat) {
		if c.from.Extension == e.Name || c.to.Extension == e.Name {
			found = append(found, address{class: pgCast, oid: c.oid})
		}
	}
	if d := cat.Members(e).Dictionary; d != nil {
		found = append(found, address{class: pgTSDict, oid: d.OID}, address{class: pgTSTemplate, oid: d.Template})
	}
	for _, c := range indexam.Opclasses {
		if c.Extension == e.Name {
			found = append(found, address{class: pgOpclass, oid: c.OID}, address{class: pgOpfamily, oid: c.OID})
		}
	}
	return found
}

// extensionDependencies adds each extension's dependency on its schema, and those of its members on it.
func extensionDependencies(s *scan) {
	// A member's OID is below FirstUserOID, so most keys rule out every row.
	wanted := func(e *catalog.Extension) bool {
		if s.Key == "" {
			return true
		}
		key := oidOf(s.Value)
		return key == e.OID || key == e.Schema || s.Key == "objid" && key < catalog.FirstUserOID
	}
	for _, e := range installedExtensions(s.Catalog) {
		if !wanted(e) {
			continue
		}
		self := address{class: pgExtension, oid: e.OID}
		if e.Schema != catalog.PgCatalog {
			s.depend(self, address{class: pgNamespace, oid: e.Schema}, normal)
		}
		// pg_dump asks about each function in turn, and to list the members takes long.
		if p := s.Catalog.Procedure(s.keyOID("objid")); p != nil {
			if p.Extension == e.Name {
				s.depend(address{class: pgProc, oid: p.OID}, self, membership)
			}
			continue
		}
		for _, member := range members(s.Catalog, e) {
			s.depend(member, self, membership)
		}
	}
}

// keyOID returns the OID that a scan wants in a column, or zero if it has another key or none.
func (s *scan) keyOID(column string) catalog.OID {
	if s.Key != column {
		return 0
	}
	return oidOf(s.Value)
}
