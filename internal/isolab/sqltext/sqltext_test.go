package sqltext

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		sql     string
		want    []string
	}{
		{Postgres, "a; -- b;\n c /* ; */ d;;", []string{"a", "c /* ; */ d"}},
		{Postgres, `a ';' ";" E'\';'; b`, []string{`a ';' ";" E'\';'`, "b"}},
		{Postgres, `a '\'; b`, []string{`a '\'`, "b"}},
		{Postgres, "a $x$ ; $$ ; $x$; b (c; d)", []string{"a $x$ ; $$ ; $x$", "b (c; d)"}},
		{MySQL, "a `;` '\\';'; # b;\n c", []string{"a `;` '\\';'", "c"}},
		{MySQL, "/* a */; /*! b */", []string{"/*! b */"}},
	} {
		var got []string
		for _, s := range c.dialect.Split(c.sql) {
			got = append(got, s.SQL)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s splits %q into %q, want %q", c.dialect, c.sql, got, c.want)
		}
	}
}

func TestControl(t *testing.T) {
	for _, c := range []struct {
		sql     string
		control Control
		gid     string
	}{
		{"end", Commit, ""},
		{"abort", Rollback, ""},
		{"rollback to savepoint s", None, ""},
		{"prepare q as select 1", None, ""},
		{"prepare transaction 'g'", Prepare, "'g'"},
		{"commit prepared 'g'", CommitPrepared, "'g'"},
		{"xa rollback 'g', 'b'", RollbackPrepared, "'g','b'"},
		{"xa commit 'g' one phase", Commit, ""},
	} {
		control, gid := Postgres.Split(c.sql)[0].Control()
		if control != c.control || gid != c.gid {
			t.Errorf("%q is %d with gid %q, want %d with %q", c.sql, control, gid, c.control, c.gid)
		}
	}
}
