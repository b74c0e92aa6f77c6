package syscat

import (
	"maps"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/fulltext"
)

const (
	pgTSDict     catalog.OID = 3600
	pgTSConfig   catalog.OID = 3602
	pgTSTemplate catalog.OID = 3764
)

func registerTextSearch(reg registrar) {
	reg.tables(table{
		name: "pg_ts_config", oid: pgTSConfig, columns: `oid:oid cfgname:name cfgnamespace:oid cfgowner:oid cfgparser:oid`,
		rows: eachSearchConfig(func(s *scan, head catalog.Header, c *fulltext.Config) {
			s.add(row{
				"oid": c.OID, "cfgname": head.Name, "cfgnamespace": head.Parent, "cfgowner": head.Owner, "cfgparser": fulltext.ParserOID,
			})
		}),
	}, table{
		name: "pg_ts_config_map", oid: 3603, columns: `mapcfg:oid maptokentype:int4 mapseqno:int4 mapdict:oid`,
		rows: eachSearchConfig(func(s *scan, _ catalog.Header, c *fulltext.Config) {
			for tokenType, dictionaries := range c.Mapping {
				for i, d := range dictionaries {
					s.add(row{"mapcfg": c.OID, "maptokentype": tokenType, "mapseqno": i + 1, "mapdict": d.OID})
				}
			}
		}),
	}, table{
		name: "pg_ts_dict", oid: pgTSDict, rows: dictionaryRows,
		columns: `oid:oid dictname:name dictnamespace:oid dictowner:oid dicttemplate:oid dictinitoption:text`,
	}, table{
		name: "pg_ts_parser", oid: 3601,
		columns: `oid:oid prsname:name prsnamespace:oid prsstart:regproc prstoken:regproc prsend:regproc prsheadline:regproc
			prslextype:regproc`,
		rows: constantRows(row{"oid": fulltext.ParserOID, "prsname": fulltext.ParserName, "prsnamespace": catalog.PgCatalog}),
	}, table{
		name: "pg_ts_template", oid: pgTSTemplate, rows: templateRows,
		columns: `oid:oid tmplname:name tmplnamespace:oid tmplinit:regproc tmpllexize:regproc`,
	})
	reg.scalar("pg_ts_config_is_visible(oid) bool", searchObjectIsVisible(catalog.SearchConfigNames))
	reg.scalar("pg_ts_dict_is_visible(oid) bool", searchObjectIsVisible(catalog.DictionaryNames))
	reg.scalar("pg_ts_parser_is_visible(oid) bool", func(c call) (any, error) { return when(c.oid(0) == fulltext.ParserOID, true), nil })
	reg.scalar("pg_ts_template_is_visible(oid) bool", func(c call) (any, error) {
		schema := c.cat.TemplateSchema(c.oid(0))
		return when(schema != 0, slices.Contains(c.cat.Searched, schema)), nil
	})
}

// searchObjects returns the configurations or the dictionaries, compiled in and the users'.
func searchObjects(s *scan, class catalog.Class) []catalog.Header {
	all := s.Catalog.CompiledSearchObjects(class)
	for object := range objectsOf[catalog.Object](s, class) {
		if catalog.SearchClass(object) == class {
			all = append(all, *object.Head())
		}
	}
	return all
}

func eachSearchConfig(add func(*scan, catalog.Header, *fulltext.Config)) func(*scan) {
	return func(s *scan) {
		for _, head := range searchObjects(s, catalog.SearchConfigNames) {
			c, err := s.Catalog.SearchConfig(head.OID)
			if err != nil {
				s.err = err
				return
			}
			add(s, head, c)
		}
	}
}

func dictionaryRows(s *scan) {
	for _, head := range searchObjects(s, catalog.DictionaryNames) {
		d, err := s.Catalog.SearchDictionary(head.OID)
		if err != nil {
			s.err = err
			return
		}
		s.add(row{
			"oid": d.OID, "dictname": head.Name, "dictnamespace": head.Parent, "dictowner": head.Owner, "dicttemplate": d.Template,
			"dictinitoption": unlessEmpty(d.Options),
		})
	}
}

func templateRows(s *scan) {
	for _, oid := range slices.Sorted(maps.Keys(fulltext.Templates)) {
		if schema := s.Catalog.TemplateSchema(oid); schema != 0 {
			s.add(row{"oid": oid, "tmplname": fulltext.Templates[oid], "tmplnamespace": schema})
		}
	}
}

func searchObjectIsVisible(class catalog.Class) func(call) (any, error) {
	return func(c call) (any, error) {
		head := c.cat.SearchObject(class, c.oid(0))
		if head == nil {
			return nil, nil
		}
		return c.cat.Lookup(class, "", head.Name) == head.OID, nil
	}
}
