package mysql

import (
	"testing"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
)

func FuzzParse(f *testing.F) {
	f.Add("SELECT `a``b`, 'it\\'s', \"x\" /*!50100 , 0x41 */ INTO @a FROM t LIMIT ?, 2 LOCK IN SHARE MODE; # note\nXA START 'a', 'b', 1")
	f.Add("INSERT INTO t VALUES (1.5) AS new ON DUPLICATE KEY UPDATE v = new.v; " +
		"XA COMMIT x'00' ONE PHASE; SET SESSION TRANSACTION ISOLATION LEVEL SNAPSHOT")
	f.Fuzz(func(t *testing.T, sql string) {
		for parser.CheckText(sql) == nil && sql != "" {
			_, rest, err := Parse(sql)
			if err != nil && pgerr.From(err).Code == pgerr.InternalError || len(rest) >= len(sql) {
				t.Fatalf("%q left %q: %v", sql, rest, err)
			}
			sql = rest
		}
	})
}
