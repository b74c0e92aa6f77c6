package spec

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

const sample = `# Zoë's file
setup { CREATE TABLE t (a int[]); }
setup
{
  INSERT INTO t VALUES ('{1}'); -- a } in a comment {
  SELECT $x$ ; } $x$
}
teardown { DROP TABLE t }

session "s 1"
setup { BEGIN }
step r { SELECT 1; SELECT ';' }
step "step" { COMMIT; -- done }
teardown { ABORT }
session s2
step w { SELECT 2 }

permutation r w(*) "step"(w, w notices 2)
`

func outline(s *Spec) string {
	blocks := append(s.Setup, s.Teardown)
	for _, session := range s.Sessions {
		blocks = append(blocks, session.Blocks()...)
	}
	var out strings.Builder
	for _, b := range blocks {
		if b != nil {
			fmt.Fprintf(&out, "%s/%d line %d has %d; ", b.Name, b.Session, b.Line, len(b.Statements))
		}
	}
	return fmt.Sprint(out.String(), s.Permutations)
}

func TestSavedFormsReadAlike(t *testing.T) {
	const want = "setup/-1 line 2 has 1; setup/-1 line 5 has 2; teardown/-1 line 8 has 1; setup/0 line 11 has 1; r/0 line 12 has 2; " +
		`step/0 line 13 has 1; teardown/0 line 14 has 1; w/1 line 16 has 1; [r w(*) "step"(w, w notices 2)]`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"clean": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "CR": strings.ReplaceAll(sample, "\n", "\r"),
		"BOM": "\uFEFF" + sample, "UTF-16": utf16, "no final newline": strings.TrimSpace(sample),
	} {
		if s, err := Parse(name, []byte(text), sqltext.Postgres); err != nil {
			t.Error(err)
		} else if got := outline(s); got != want || s.Comments[0] != "Zoë's file" || s.Interleavings().Int64() != 3 {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestMySQLQuoting(t *testing.T) {
	s, err := Parse("f", []byte("session s step a { SELECT 'it\\'s }', `;`; # it's\n SELECT \"}\" }"), sqltext.MySQL)
	if err != nil {
		t.Fatal(err)
	}
	if got := outline(s); got != "a/0 line 1 has 2; []" {
		t.Error(got)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const start = "session s\nstep a { SELECT 1 }\n"
	for text, want := range map[string]string{
		"":                                     `f:1: expected "session"`,
		"\nSELECT 1;":                          "f:2: unexpected ';': put SQL in { }",
		"-- note":                              `f:1: outside { } a comment starts with "#"`,
		"\n# caf\xe9":                          "f:2: this line is not UTF-8",
		start + "step b { SELECT 2\nstep c {}": `f:3: this block has no closing "}"`,
		start + "step b { SELECT 'x }\n'":      `f:3: this block has no closing "}", or a quote`,
		start + "step a {}":                    `f:3: step "a" is already defined on line 2`,
		start + "session s step b {}":          `f:3: there is already a session "s"`,
		start + "session t\n":                  `f:3: expected a "step" of session "t"`,
		start + "\npermutation a b":            `f:4: there is no step "b"`,
		start + "permutation a(a)":             `f:3: step "a" cannot wait for "a"`,
		start + "setup {}":                     `f:3: expected "step", "session" or "permutation"`,
	} {
		if _, err := Parse("f", []byte(text), sqltext.Postgres); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// A counter-example is printed as a permutation, so each must read back as itself.
func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse("f", []byte(text), sqltext.Postgres)
		if err != nil {
			return
		}
		for _, p := range s.Permutations {
			if again, err := s.ParsePermutation("again", p.String()); err != nil || again.String() != p.String() {
				t.Errorf("%s reads back as %s: %v", p, again, err)
			}
		}
	})
}

func TestVariables(t *testing.T) {
	// The newer keywords are still names.
	s, err := Parse("my.spec", []byte(`session a step into { SELECT 1 } into n, if step if if { :n } { SELECT 2 }
		step invariant { SELECT 3 } permutation into if invariant invariant { SELECT 4 }`), sqltext.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	steps := s.Sessions[0].Steps
	if len(s.Invariants) != 1 || len(s.Permutations[0]) != 3 || len(steps[0].Into) != 2 || steps[1].If.SQL != ":n" {
		t.Errorf("got %+v", s)
	}
	value := func(v Variable) string { return fmt.Sprint("<", v.Session, v.Name, ">") }
	const others = ` + x::n + ':n' + a[1: n] + :other -- :n`
	if got := s.Bind(`:n + :'if'`+others, 0, value); got != `<0n> + <0if>`+others {
		t.Error(got)
	}
	if got := s.Bind(`:a.n + :n + :b.n`, NoSession, value); got != `<0n> + :n + :b.n` {
		t.Error(got)
	}
}

const dump = `\restrict abc
SELECT pg_catalog.set_config('search_path', '', false);
CREATE DATABASE shop;
\connect shop
CREATE TABLE public.t (v text);
ALTER TABLE public.t OWNER TO ann;
CREATE FUNCTION public.f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END;
COPY public.t (v) FROM stdin;
it's }; {
\N
\.
COPY public.t (v) FROM stdin;
\.
GRANT ALL ON public.t TO bob;
\unrestrict abc
`

func TestSetupFromDump(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "dump.sql"), []byte(strings.ReplaceAll(dump, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, setup := range []string{"{" + dump + "}", `from "dump.sql"`} {
		s, err := Parse(filepath.Join(dir, "my.spec"), []byte("setup "+setup+" session a step a1 {}"), sqltext.Postgres)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, b := range s.Setup {
			got += fmt.Sprint(b.Line, b.Statements[0].Tokens[0].Text, " ")
			if data := b.Statements[0].Data; data != nil {
				got += fmt.Sprintf("%q ", *data)
			}
		}
		if want := `2SELECT 5CREATE 7CREATE 8COPY "it's }; {\n\\N\n" 12COPY "" 14RESET `; got != want {
			t.Errorf("got %s", got)
		}
	}
	_, err := Parse("my.spec", []byte("setup { SELECT 1;\n\\i more.sql\n} session a step a1 {}"), sqltext.Postgres)
	if want := `my.spec:2: \i is a command of psql, which the lab does not run`; fmt.Sprint(err) != want {
		t.Error(err)
	}
}
