package syscat

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
)

const pgStatisticExt catalog.OID = 3381

func registerStatisticsObjects(reg registrar) {
	reg.tables(table{
		name: "pg_statistic_ext", oid: pgStatisticExt, keyed: "oid stxname", rows: statisticsObjectRows,
		columns: `oid:oid stxrelid:oid stxname:name stxnamespace:oid stxowner:oid stxkeys:int2vector stxstattarget:int2=null
			stxkind:_char stxexprs:pg_node_tree`,
	})
	reg.scalar("pg_get_statisticsobjdef(oid) text", ofStatistics(statisticsDefinition))
	reg.scalar("pg_get_statisticsobjdef_columns(oid) text", ofStatistics(func(d *describer, s *catalog.Statistics) any {
		return d.statisticsKeys(s)
	}))
	reg.scalar("pg_get_statisticsobjdef_expressions(oid) _text", ofStatistics(func(d *describer, s *catalog.Statistics) any {
		return d.statisticsExpressions(s)
	}))
	reg.scalar("pg_statistics_obj_is_visible(oid) bool", ofStatistics(func(d *describer, s *catalog.Statistics) any {
		return d.Catalog.Lookup(catalog.StatisticsNames, "", s.Name) == s.OID
	}))
}

func statisticsObjectRows(s *scan) {
	for o := range objectsOf[*catalog.Statistics](s, catalog.StatisticsNames) {
		s.add(row{
			"oid": o.OID, "stxrelid": o.Table, "stxname": o.Name, "stxnamespace": o.Parent, "stxowner": o.Owner,
			"stxkeys": attnums(o.Columns), "stxstattarget": unlessNil(o.Target), "stxkind": o.Kinds,
			"stxexprs": when(len(o.Exprs) > 0, nodeTree(statisticsTree, o.OID, 0)),
		})
	}
}

func unlessNil(n *int) any {
	if n == nil {
		return nil
	}
	return *n
}

// ofStatistics returns the body of a function that describes a statistics object, or gives NULL if there is none.
func ofStatistics(print func(*describer, *catalog.Statistics) any) func(call) (any, error) {
	return func(c call) (any, error) { return describeStatistics(c, c.oid(0), print) }
}

func describeStatistics(c call, oid catalog.OID, print func(*describer, *catalog.Statistics) any) (any, error) {
	s, ok := objectWith(c.cat, oid).(*catalog.Statistics)
	if !ok {
		return nil, nil
	}
	return describe(c.Context(), s.Table, false, func(d *describer) any { return print(d, s) })
}

func (d *describer) statisticsExpressions(s *catalog.Statistics) (texts []string) {
	for _, e := range s.Exprs {
		texts = append(texts, d.expression(e, -1))
	}
	return texts
}

func (d *describer) statisticsKeys(s *catalog.Statistics) string {
	d.pretty = true
	var keys []string
	for _, position := range s.Columns {
		keys = append(keys, d.indexKey(catalog.IndexKey{Column: position}))
	}
	for _, e := range s.Exprs {
		keys = append(keys, d.indexKey(catalog.IndexKey{Expr: e}))
	}
	return strings.Join(keys, ", ")
}

func statisticsDefinition(d *describer, s *catalog.Statistics) any {
	var kinds []string
	for _, kind := range catalog.StatisticsKinds {
		if slices.Contains(s.Kinds, kind.Letter) {
			kinds = append(kinds, kind.Name)
		}
	}
	text := "CREATE STATISTICS " + d.Catalog.Qualified(s.Parent, s.Name)
	if len(kinds) > 0 && len(kinds) < len(catalog.StatisticsKinds) {
		text += " (" + strings.Join(kinds, ", ") + ")"
	}
	return text + " ON " + d.statisticsKeys(s) + " FROM " + d.Catalog.RelationName(d.table)
}

func statisticsDependencies(s *scan, o *catalog.Statistics) {
	self := address{class: pgStatisticExt, oid: o.OID}
	s.depend(self, address{class: pgNamespace, oid: o.Parent}, normal)
	s.dependOnColumns(self, o.Table, orWholeTable(attnums(o.Columns)), automatic)
	for _, e := range o.Exprs {
		s.dependOnUses(self, e)
	}
}
