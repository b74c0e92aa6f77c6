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

// These start numberings that may differ between releases.
const (
	firstOperatorOID catalog.OID = 10100
	firstCastOID     catalog.OID = 12000
)

func registerLanguage(reg registrar) {
	const zoneColumns = `name:text abbrev:text utc_offset:interval is_dst:bool`
	reg.tables(table{
		name: "pg_operator", oid: 2617, rows: operatorRows,
		columns: `oid:oid oprname:name oprnamespace:oid=11 oprowner:oid=10 oprkind:char oprcanmerge:bool oprcanhash:bool oprleft:oid
			oprright:oid oprresult:oid oprcom:oid oprnegate:oid oprcode:regproc oprrest:regproc oprjoin:regproc`,
	}, table{
		name: "pg_cast", oid: 2605, rows: castRows,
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
	for i, f := range function.SortedBySignature(s.Catalog.Registry.Operators()) {
		r := row{
			"oid": firstOperatorOID + catalog.OID(i), "oprname": f.Name, "oprkind": "l", "oprright": f.Args[len(f.Args)-1].OID,
			"oprresult": f.Result.OID, "oprcanhash": f.Comparison == function.Eq,
		}
		if len(f.Args) == 2 {
			r["oprkind"] = "b"
			r["oprleft"] = f.Args[0].OID
		}
		s.add(r)
	}
}

func castRows(s *scan) {
	oid := firstCastOID
	for _, from := range s.Catalog.Registry.Types() {
		for _, to := range s.Catalog.Registry.Types() {
			if cast, ok := s.Catalog.Registry.DeclaredCast(from, to); ok && from != to && from != types.Unknown {
				s.add(row{"oid": oid, "castsource": from.OID, "casttarget": to.OID, "castcontext": "iae"[cast.Context:],
					"castmethod": choose(cast.Func == nil, "b", "f")})
				oid++
			}
		}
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
