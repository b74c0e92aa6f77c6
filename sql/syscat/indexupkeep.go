package syscat

import "github.com/txdb/txdb/sql/pgerr"

// Every write keeps txdb's indexes complete, so the functions that catch up PostgreSQL's find nothing to do.
func registerIndexUpkeep(reg registrar) {
	reg.scalar("gin_clean_pending_list(regclass) int8 volatile", nothingPending("gin", "GIN"))
	reg.scalar("brin_summarize_new_values(regclass) int4 volatile; brin_summarize_range(regclass, int8) int4 volatile",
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
