package parser

import (
	"strings"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
)

func TestBounds(t *testing.T) {
	repeat := strings.Repeat
	for name, c := range map[string]struct {
		sql     string
		refused bool
	}{
		"sum":              {"SELECT 1" + repeat("+1", 30000), true},
		"signs":            {"SELECT 1" + repeat("+-", 30000) + "a", true},
		"casts":            {"SELECT 1" + repeat("::int", 30000), true},
		"null tests":       {"SELECT 1" + repeat(" ISNULL", 30000), true},
		"between":          {"SELECT 1" + repeat(" BETWEEN 1 AND 2 IS NULL", 30000), true},
		"keyword names":    {"SELECT 1" + repeat("+t.and", 30000), true},
		"join as a name":   {"SELECT 1" + repeat(repeat("+1", 1000)+"+join(1)", 30), true},
		"case as a label":  {"SELECT " + repeat("(SELECT ", 30) + "1" + repeat(repeat("+1", 1000)+", 1 case)", 30), true},
		"many labels":      {repeat("SELECT 1 AS case;", 5000), false},
		"named operators":  {"SELECT 1" + repeat(" OPERATOR(+) 1", 30000), true},
		"case operands":    {"SELECT 1" + repeat("+CASE WHEN a OR b THEN 1 END", 30000), true},
		"brackets":         {"SELECT " + repeat("(", 30000) + "1" + repeat(")", 30000), true},
		"bracketed chains": {"SELECT " + repeat("(", 30) + "1" + repeat(repeat("+1", 1000)+")", 30), true},
		"unions":           {"SELECT 1, 2" + repeat(" UNION SELECT 1, 2", 30000), true},
		"joins":            {"SELECT FROM t" + repeat(" JOIN t ON a AND b", 30000), true},
		"continued string": {"SELECT E''\n'\\''" + repeat("+1", 30000) + "--'", true},
		"many tokens":      {"SELECT 1" + repeat(",1", maxTokens/2), true},
		"long sum":         {"SELECT 1" + repeat("+1", 3000), false},
		"in list":          {"SELECT 1 IN (1" + repeat(",-1", 100000) + ")", false},
		"and, or":          {"SELECT a=1" + repeat(" AND a=1 OR b BETWEEN 1 AND 2", 5000), false},
		"values":           {"VALUES (1+1)" + repeat(",(1+1)", 20000), false},
		"case arms":        {"SELECT CASE" + repeat(" WHEN a=1 THEN a+1", 5000) + " END", false},
		"400 joins":        {"SELECT FROM t" + repeat(" JOIN t ON a=b", 400), false},
		"statements":       {repeat("SELECT 1 UNION SELECT 2;", 5000), false},
		"quoted":           {"SELECT $a$" + repeat("(", 9000) + "$a$ /*/*" + repeat("(", 9000) + "*/(*/", false},
	} {
		_, err := Parse(c.sql)
		if c.refused && !pgerr.Is(err, pgerr.StatementTooComplex) || !c.refused && err != nil {
			t.Errorf("%s: refused = %v, but the error is %v", name, c.refused, err)
		}
	}
}

func TestErrors(t *testing.T) {
	for sql, want := range map[string]pgerr.Error{
		"SELECT 'é' FROM FROM":                           {Code: "42601", Offset: 18, Message: `syntax error at or near "FROM"`},
		"BEGIN ISOLATION /*é*/ LEVEL SNAPSHOT; SELECT )": {Code: "42601", Offset: 47, Message: `syntax error at or near ")"`},
		"SELECT 1\x00; DROP TABLE t":                     {Code: "22021", Message: `invalid byte sequence for encoding "UTF8": 0x00`},
		"SELECT '\xe9a'": {
			Code: "22021", Message: `invalid byte sequence for encoding "UTF8": 0xe9 0x61 0x27`,
		},
	} {
		if _, err := Parse(sql); err == nil || *pgerr.From(err) != want {
			t.Errorf("%q: got %#v, want %#v", sql, err, want)
		}
	}
}

func TestTransactionModes(t *testing.T) {
	stmts, err := Parse("SELECT 'isolation level snapshot'; BEGIN READ ONLY, isolation level Snapshot AS OF SYSTEM TIME '-5 s'")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, mode := range stmts[1].Stmt.GetTransactionStmt().Options {
		got = append(got, mode.GetDefElem().Defname+"="+mode.GetDefElem().Arg.GetAConst().GetSval().GetSval())
	}
	if want := "transaction_read_only= transaction_isolation=snapshot as_of_system_time=-5 s"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParameterize(t *testing.T) {
	for sql, want := range map[string]string{
		"UPDATE t SET a = a + -5, b = 'x' WHERE c IN (1, 2.5)":         "UPDATE t SET a = a + $1, b = $2 WHERE c IN ($3, $4)",
		"SELECT 1, a FROM t WHERE a = 1 / 0 AND b = 7 ORDER BY 2":      "SELECT 1, a FROM t WHERE a = (1 / 0) AND b = $1 ORDER BY 2",
		"INSERT INTO t VALUES (1, NULL, 'a'::varchar(3), -2147483648)": "INSERT INTO t VALUES ($1, NULL, 'a'::varchar(3), -2147483648)",
	} {
		var shape Shape
		stmts, err := Parse(sql)
		if err != nil || !shape.Scan(sql) {
			t.Fatal(sql, err)
		}
		shape.Parameterize(stmts[0].Stmt)
		if got, _ := pg.Deparse(&pg.ParseResult{Version: 170007, Stmts: stmts}); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestShapeSeparatesTypes(t *testing.T) {
	keys := map[string]bool{}
	for _, literal := range []string{"1", "22", "3000000000", "1.5", "2.", "'a'", "'it''s'"} {
		var shape Shape
		shape.Scan("SELECT " + literal)
		keys[string(shape.Key)] = true
	}
	if len(keys) != 4 {
		t.Errorf("got %d shapes, want one for each kind of literal", len(keys))
	}
}
