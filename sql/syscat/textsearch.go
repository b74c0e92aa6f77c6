package syscat

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/fulltext"
)

const (
	pgTSDict   catalog.OID = 3600
	pgTSConfig catalog.OID = 3602
)

func registerTextSearch(reg registrar) {
	reg.tables(table{
		name: "pg_ts_config", oid: pgTSConfig, columns: `oid:oid cfgname:name cfgnamespace:oid cfgowner:oid cfgparser:oid`,
		rows: eachSearchConfig(func(s *scan, c *fulltext.Config) {
			head := s.Catalog.SearchObject(catalog.SearchConfigNames, c.OID)
			s.add(row{"oid": c.OID, "cfgname": head.Name, "cfgnamespace": head.Parent, "cfgowner": head.Owner, "cfgparser": fulltext.ParserOID})
		}),
	}, table{
		name: "pg_ts_config_map", oid: 3603, columns: `mapcfg:oid maptokentype:int4 mapseqno:int4 mapdict:oid`,
		rows: eachSearchConfig(func(s *scan, c *fulltext.Config) {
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
		name: "pg_ts_template", oid: 3764, columns: `oid:oid tmplname:name tmplnamespace:oid tmplinit:regproc tmpllexize:regproc`,
		rows: constantRows(
			row{"oid": fulltext.SimpleTemplate, "tmplname": "simple", "tmplnamespace": catalog.PgCatalog},
			row{"oid": fulltext.SnowballTemplate, "tmplname": "snowball", "tmplnamespace": catalog.PgCatalog}),
	})
	reg.scalar("pg_ts_config_is_visible(oid) bool", searchObjectIsVisible(catalog.SearchConfigNames))
	reg.scalar("pg_ts_dict_is_visible(oid) bool", searchObjectIsVisible(catalog.DictionaryNames))
	reg.scalar("pg_ts_parser_is_visible(oid) bool", func(c call) (any, error) { return when(c.oid(0) == fulltext.ParserOID, true), nil })
	reg.scalar("pg_ts_template_is_visible(oid) bool", func(c call) (any, error) {
		return when(slices.Contains([]catalog.OID{fulltext.SimpleTemplate, fulltext.SnowballTemplate}, c.oid(0)), true), nil
	})
}

func eachSearchConfig(add func(*scan, *fulltext.Config)) func(*scan) {
	return func(s *scan) {
		for _, c := range fulltext.Configs {
			add(s, c)
		}
	}
}

func dictionaryRows(s *scan) {
	for _, d := range s.Catalog.CompiledDictionaries() {
		s.add(row{
			"oid": d.OID, "dictname": d.Name, "dictnamespace": d.Parent, "dictowner": d.Owner, "dicttemplate": d.Template,
			"dictinitoption": unlessEmpty(d.Options),
		})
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
