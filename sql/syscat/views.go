package syscat

import (
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
)

func registerViews(reg registrar) {
	reg.tables(table{
		name: "pg_tables",
		columns: `schemaname:name tablename:name tableowner:name tablespace:name hasindexes:bool hasrules:bool hastriggers:bool
			rowsecurity:bool`,
		query: `SELECT n.nspname, c.relname, pg_get_userbyid(c.relowner), NULL, c.relhasindex, c.relhasrules,
				c.relhastriggers, c.relrowsecurity
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p')`,
	}, table{
		name: "pg_views", columns: `schemaname:name viewname:name viewowner:name definition:text`,
		query: `SELECT n.nspname, c.relname, pg_get_userbyid(c.relowner), pg_get_viewdef(c.oid)
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'v'`,
	}, table{
		name:    "pg_matviews",
		columns: `schemaname:name matviewname:name matviewowner:name tablespace:name hasindexes:bool ispopulated:bool definition:text`,
		query: `SELECT n.nspname, c.relname, pg_get_userbyid(c.relowner), NULL, c.relhasindex, c.relispopulated, pg_get_viewdef(c.oid)
			FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'm'`,
	}, table{
		name: "pg_sequences",
		columns: `schemaname:name sequencename:name sequenceowner:name data_type:regtype start_value:int8 min_value:int8
			max_value:int8 increment_by:int8 cycle:bool cache_size:int8 last_value:int8`,
		query: `SELECT n.nspname, c.relname, pg_get_userbyid(c.relowner), s.seqtypid, s.seqstart, s.seqmin, s.seqmax, s.seqincrement,
				s.seqcycle, s.seqcache, pg_sequence_last_value(c.oid)
			FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace`,
	}, table{
		name: "pg_indexes", view: true, keyed: "indexname tablename",
		columns: `schemaname:name tablename:name indexname:name tablespace:name indexdef:text`,
		rows: eachRelation(func(s *scan, r *catalog.Relation) {
			for i := range r.Indexes {
				ix := &r.Indexes[i]
				s.add(row{
					"schemaname": s.schemaName(r), "tablename": r.Name, "indexname": ix.Name,
					"indexdef": s.describe(r, func(d *describer) any { return d.index(ix) }),
				})
			}
		}),
	})
}

func (s *scan) context() bind.Context {
	return bind.Context{Catalog: s.Catalog, Env: s.Env}
}

// estimatedRows returns the planner's last count of a table's rows, or -1.
func (s *scan) estimatedRows(r *catalog.Relation) float64 {
	conn, err := executor.ConnOf(s.Env)
	if err != nil {
		return -1
	}
	return conn.EstimatedRows(r)
}

func (s *scan) schemaName(object catalog.Object) string {
	return s.Catalog.Schema(object.Head().Parent).Name
}

// cellOrFail returns a cell, and ends the scan if there was an error in computing it.
func (s *scan) cellOrFail(cell any, err error) any {
	if s.err == nil {
		s.err = err
	}
	return cell
}

func (s *scan) describe(r *catalog.Relation, print func(*describer) any) any {
	return s.cellOrFail(describe(s.context(), r.OID, false, print))
}
