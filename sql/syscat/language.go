package syscat

import (
	"maps"
	"slices"
	"strings"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/datetime/zoneinfo"
)

// firstCastOID starts a numbering that may differ between releases, and changes with the database's extensions.
const firstCastOID catalog.OID = 12000

func registerLanguage(reg registrar) {
	const zoneColumns = `name:text abbrev:text utc_offset:interval is_dst:bool`
	reg.tables(table{
		name: "pg_operator", oid: pgOperator, rows: operatorRows,
		columns: `oid:oid oprname:name oprnamespace:oid=11 oprowner:oid=10 oprkind:char oprcanmerge:bool oprcanhash:bool oprleft:oid
			oprright:oid oprresult:oid oprcom:oid oprnegate:oid oprcode:regproc oprrest:regproc oprjoin:regproc`,
	}, table{
		name: "pg_cast", oid: pgCast, keyed: "castfunc", rows: castRows,
		columns: `oid:oid castsource:oid casttarget:oid castfunc:oid castcontext:char castmethod:char`,
	}, table{
		name: "pg_timezone_names", view: true, rows: zoneRows, columns: zoneColumns,
	}, table{
		name: "pg_timezone_abbrevs", view: true, rows: abbreviationRows, columns: `abbrev:text utc_offset:interval is_dst:bool`,
	})
	reg.set("pg_timezone_names() record", zoneColumns, func(_ call, s *scan) { zoneRows(s) })
	reg.set("pg_get_keywords() record", "word:text catcode:char barelabel:bool catdesc:text baredesc:text", func(_ call, s *scan) {
		constantRows(keywords()...)(s)
	})
}

func operatorRows(s *scan) {
	addUserOperators(s)
	for _, p := range s.Catalog.Installed(s.Catalog.Registry.NumberedOperators()) {
		f := p.Func
		r := row{
			"oid": p.OID, "oprname": f.Name, "oprkind": "l", "oprright": f.Args[len(f.Args)-1].OID,
			"oprresult": f.Result.OID, "oprcanhash": f.Comparison == function.Eq, "oprnamespace": s.Catalog.SchemaOf(p.Extension),
		}
		if len(f.Args) == 2 {
			r["oprkind"] = "b"
			r["oprleft"] = f.Args[0].OID
		}
		s.add(r)
	}
}

// compiledCast is a cast that is compiled in, with an OID.
type compiledCast struct {
	function.Cast
	oid      catalog.OID
	from, to *types.Type
}

func compiledCasts(cat *catalog.Path) (casts []compiledCast) {
	all := compiledTypes(cat)
	for _, from := range all {
		for _, to := range all {
			if cast, ok := cat.Registry.DeclaredCast(from, to); ok && from != to && from != types.Unknown {
				casts = append(casts, compiledCast{cast, firstCastOID + catalog.OID(len(casts)), from, to})
			}
		}
	}
	return casts
}

func castRows(s *scan) {
	// pg_dump looks for the casts of each function in turn, and only users' casts name one.
	ofFunction := s.Key != "" && oidOf(s.Value) != 0
	s.Key = ""
	addUserCasts(s)
	if ofFunction {
		return
	}
	for _, c := range compiledCasts(s.Catalog) {
		s.add(row{
			"oid": c.oid, "castsource": c.from.OID, "casttarget": c.to.OID, "castcontext": "iae"[c.Context:],
			"castmethod": choose(c.Func == nil, "b", "f"),
		})
	}
}

func abbreviationRows(s *scan) {
	for _, name := range slices.Sorted(maps.Keys(datetime.Abbreviations())) {
		a := datetime.Abbreviations()[name].At(s.Env.TransactionTime())
		s.add(row{
			"abbrev":     a.Name,
			"utc_offset": types.NewInterval(datetime.Interval{Micros: int64(a.Seconds) * datetime.Second}), "is_dst": a.Daylight,
		})
	}
}

func zoneRows(s *scan) {
	for _, name := range zoneinfo.Names() {
		now := s.Env.TransactionTime().In(zoneinfo.Find(name))
		abbreviation, seconds := now.Zone()
		offset := s.cellOrFail(types.Interval.Parse(s.Env.Style(), decimal(int64(seconds))+" seconds"))
		s.add(row{"name": name, "abbrev": abbreviation, "utc_offset": offset, "is_dst": now.IsDST()})
	}
}

var keywordCategories = map[pg.KeywordKind]row{
	pg.KeywordKind_UNRESERVED_KEYWORD:     {"catcode": "U", "catdesc": "unreserved"},
	pg.KeywordKind_COL_NAME_KEYWORD:       {"catcode": "C", "catdesc": "unreserved (cannot be function or type name)"},
	pg.KeywordKind_TYPE_FUNC_NAME_KEYWORD: {"catcode": "T", "catdesc": "reserved (can be function or type name)"},
	pg.KeywordKind_RESERVED_KEYWORD:       {"catcode": "R", "catdesc": "reserved"},
}

// keywords asks the grammar about each of its tokens' names.
var keywords = sync.OnceValue(func() (rows []row) {
	var words []string
	for token := range pg.Token_value {
		words = append(words, strings.ToLower(strings.TrimSuffix(token, "_P")))
	}
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		scanned, err := pg.Scan(word)
		if err != nil || scanned.Tokens[0].KeywordKind == pg.KeywordKind_NO_KEYWORD {
			continue
		}
		statements, err := parser.Parse("SELECT 1 " + word)
		bare := err == nil && statements[0].Stmt.GetSelectStmt().TargetList[0].GetResTarget().Name == word
		rows = append(rows, row{"word": word, "barelabel": bare, "baredesc": choose(bare, "can be bare label", "requires AS")}.
			With(keywordCategories[scanned.Tokens[0].KeywordKind]))
	}
	return rows
})
