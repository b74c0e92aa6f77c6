package parser

import "testing"

func TestMayControl(t *testing.T) {
	for sql, want := range map[string]bool{
		"SELECT 1":                                false,
		"UPDATE t SET v = 1":                      false,
		"SELECT CASE WHEN true THEN 1 END":        false,
		"SELECT '; COMMIT' -- ; COMMIT":           false,
		"SELECT $a$; COMMIT $a$":                  false,
		"Commit":                                  true,
		";; /* a /* b */ ' */ END":                true,
		"-- '\rCOMMIT":                            true,
		"\f\vCOMMIT":                              true,
		`SELECT '\'; COMMIT`:                      true,
		`SELECT E'\''; COMMIT`:                    true,
		"SELECT E'a'\n'\\''; COMMIT":              true,
		`SELECT 1 AS "'"; COMMIT`:                 true,
		"SELECT $a$ $$ ' $a$; COMMIT":             true,
		"SELECT 1 AS a$b$; COMMIT; -- $b$":        true,
		"SELECT 1 +-- '\n1; COMMIT":               true,
		"SELECT 1 +/* ' */1; COMMIT":              true,
		`SELECT U&'\0041', x'41'; ROLLBACK`:       true,
		`SELECT date'\'; PREPARE TRANSACTION 'x'`: true,
	} {
		if _, err := Parse(sql); err != nil {
			t.Errorf("%q: %v", sql, err)
		} else if got := MayControl(sql); got != want {
			t.Errorf("MayControl(%q) = %v", sql, got)
		}
	}
}

func TestMayStartAsOf(t *testing.T) {
	for sql, want := range map[string]bool{
		"begin read only, as of system time '-1s'":       true,
		"BEGIN; SET TRANSACTION AS OF SYSTEM TIME '-1s'": true,
		"BEGIN; SELECT 'AS OF SYSTEM TIME'":              false,
		"SELECT 1; BEGIN AS OF SYSTEM TIME '-1s'":        false,
	} {
		if got := MayStartAsOf(sql); got != want {
			t.Errorf("MayStartAsOf(%q) = %v", sql, got)
		}
	}
}
