package plpgsql

import (
	"slices"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

func TestErrorsPointIntoTheBody(t *testing.T) {
	for _, c := range []struct {
		body, at string
		code     pgerr.Code
	}{
		{"begin if true then end; end", "; end", pgerr.SyntaxError},
		{"begin /* é */ perform 1 + ) ; end", ") ;", pgerr.SyntaxError},
		{"begin select from where; end", "where", pgerr.SyntaxError},
		{"declare a int; a text; begin end", "a text", pgerr.SyntaxError},
		{"declare a constant int := 1; begin select 2 into a; end", "a; end", pgerr.ErrorInAssignment},
		{"<<a>> begin continue a; end", "continue", pgerr.SyntaxError},
		{"<<a>> begin end b", "b", pgerr.SyntaxError},
		{"begin exception when no_such then end", "no_such", pgerr.UndefinedObject},
		{"begin return next 1; end", "return", pgerr.DatatypeMismatch},
		{"declare c cursor (a int) for select a; begin open c(1, 2); end", ", 2", pgerr.SyntaxError},
	} {
		_, err := Parse(c.body, Signature{})
		if !pgerr.Is(err, c.code) {
			t.Errorf("%s: got %v, want %s", c.body, err, c.code)
			continue
		}
		if rest := string([]rune(c.body)[pgerr.From(err).InternalPosition-1:]); !strings.HasPrefix(rest, c.at) {
			t.Errorf("%s: points at %q, want %q", c.body, rest, c.at)
		}
	}
}

func TestNamesResolveToTheInnermostVariable(t *testing.T) {
	program, err := Parse("<<a>> declare x int; begin declare x int; begin x := 1; a.x := 2; f.x := 3; $1 := 4; x.y := 5; end; end",
		Signature{Name: "f", Params: []string{"x"}})
	if err != nil {
		t.Fatal(err)
	}
	param, outer := program.Variables[0], program.Body.Variables[0]
	block := program.Body.Body[0].(*Block)
	inner := block.Variables[0]
	var got []Target
	for _, s := range block.Body {
		got = append(got, s.(*Assign).Target)
	}
	if want := []Target{{inner, ""}, {outer, ""}, {param, ""}, {param, ""}, {inner, "y"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestIntoIsTakenOutOfTheStatement(t *testing.T) {
	program, err := Parse("declare a int; b int; begin insert into t select 1 returning x, y into strict a, b; end", Signature{})
	if err != nil {
		t.Fatal(err)
	}
	s := program.Body.Body[0].(*Execute)
	if text := s.Source.Static.Text; text != "insert into t select 1 returning x, y" || !s.Strict || len(s.Into) != 2 {
		t.Errorf("got %q, strict %v, %d targets", text, s.Strict, len(s.Into))
	}
}

func TestFormatsSplitAtPlaceholders(t *testing.T) {
	if got, want := splitFormat("a % b %% c %%% d"), []string{"a ", " b % c %", " d"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	_, err := Parse(strings.Repeat("begin ", 10*maxNesting), Signature{})
	if !pgerr.Is(err, pgerr.StatementTooComplex) {
		t.Errorf("got %v", err)
	}
}

// Whatever is cut from a body, the parser ends, with a program or a syntax error.
func TestDamagedBodies(t *testing.T) {
	words := strings.Fields(`<<a>> declare r t % rowtype ; n int [ ] := 1 ; c no scroll cursor ( p int ) for select p ; begin
		for i in reverse 1 .. 2 by 1 loop exit a when true ; end loop ; foreach n slice 1 in array n loop n [ 1 : 2 ] := n ; end loop ;
		for x in c ( p := 1 ) loop fetch relative 1 from c into r ; end loop ; case 1 when 1 , 2 then null ; else
		assert true , 'a' ; end case ;
		execute 'a' into strict r . x using 1 , 2 ; get diagnostics n = row_count ; raise notice '%' , 1 using hint = 'h' ;
		exception when others or sqlstate '22012' then raise ; end a`)
	if _, err := Parse(strings.Join(words, " "), Signature{}); err != nil {
		t.Fatal(err)
	}
	for i := range words {
		for _, damaged := range [][]string{words[:i], slices.Concat(words[:i], words[i+1:])} {
			if _, err := Parse(strings.Join(damaged, " "), Signature{}); err != nil && pgerr.From(err).Code == pgerr.InternalError {
				t.Errorf("%s: %v", damaged, err)
			}
		}
	}
}
