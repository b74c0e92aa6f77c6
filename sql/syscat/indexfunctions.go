package syscat

import (
	"maps"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

func registerIndexFunctions(reg registrar) {
	reg.scalar("pg_index_column_has_property(regclass, int4, text) bool", indexColumnHasProperty)
	// Every write keeps txdb's indexes complete, so the functions that catch up PostgreSQL's find nothing to do.
	reg.scalar("gin_clean_pending_list(regclass) int8", nothingPending("gin", "GIN"))
	reg.scalar("brin_summarize_new_values(regclass) int4; brin_summarize_range(regclass, int8) int4",
		nothingPending("brin", "BRIN"))
}

func nothingPending(method, noun string) func(call) (any, error) {
	return func(c call) (any, error) {
		r := relationOf(c.cat, c.oid(0))
		if r == nil {
			return nil, pgerr.New(pgerr.UndefinedTable, "could not open relation with OID %d", c.oid(0))
		}
		switch ix := r.Index(c.oid(0)); {
		case ix == nil:
			return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not an index`, r.Name)
		case ix.Method != method:
			return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a %s index`, ix.Name, noun)
		}
		return 0, nil
	}
}

// indexColumnHasProperty gives NULL for what it does not know, and for the order of an included column.
func indexColumnHasProperty(c call) (any, error) {
	r := relationOf(c.cat, c.oid(0))
	if r == nil || r.Index(c.oid(0)) == nil {
		return nil, nil
	}
	ix, i := r.Index(c.oid(0)), int(c.args[1].Int())-1
	if i < 0 || i >= len(ix.Keys)+len(ix.Include) {
		return nil, nil
	}
	isBtree, isKey := ix.Method == "", i < len(ix.Keys)
	properties := map[string]any{"orderable": isBtree && isKey, "distance_orderable": false, "returnable": !ix.Inverted()}
	if isKey {
		key := ix.Keys[i]
		maps.Copy(properties, map[string]any{
			"asc": isBtree && !key.Desc, "desc": key.Desc, "nulls_first": key.NullsFirst, "nulls_last": isBtree && !key.NullsFirst,
			"search_array": isBtree, "search_nulls": !ix.Inverted(),
		})
	}
	return properties[strings.ToLower(c.args[2].Str())], nil
}
