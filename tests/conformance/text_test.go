//go:build conformance

package conformance

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/text/transform"

	"github.com/txdb/txdb/internal/testutil/harness"
	"github.com/txdb/txdb/sql/charset"
	"github.com/txdb/txdb/sql/pgerr"
)

func connectTo(t *testing.T, server *harness.Server) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), server.URL("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func texts(t *testing.T, conn *pgx.Conn, sql string, args ...any) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), sql, args...) // the rows report the error
	list, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return list
}

// sameTexts compares the one column of a query's rows on PostgreSQL and on txdb.
func sameTexts(t *testing.T, theirs, ours *pgx.Conn, sql string, args ...any) {
	t.Helper()
	want, got := texts(t, theirs, sql, args...), texts(t, ours, sql, args...)
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s: got %d rows, want %d", sql, len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("%s %.20v: row %d is %.200q, want %.200q", sql, args, i+1, got[i], want[i])
			return
		}
	}
}

func TestEveryCharacter(t *testing.T) {
	theirs := connectTo(t, startPostgres(t))
	onShards(t, []int{1}, func(t *testing.T, server *harness.Server) {
		ours := connectTo(t, server)
		const properties = `concat(code, ' ', lower(c), upper(c), casefold(c), initcap(c || 'a' || c), c ILIKE upper(c) ESCAPE '',
			c ~ '\w', c ~ '\S',
			c ~ '\d', c ~ '\m', c ~ '[[:alpha:]]', c ~ '[[:alnum:]]', c ~ '[[:upper:]]', c ~ '[[:lower:]]', c ~ '[[:punct:]]',
				c ~ '[[:graph:]]',
			c ~ '[[:print:]]', c ~ '[[:cntrl:]]', c ~ '[[:blank:]]', c ~ '[[:xdigit:]]', c ~* '[[:lower:]]', c ~* '[a-zÀ-ɏα-ωⰀ-ⳮ]')`
		const caseless = `concat(code, ' ', c ~* c, lower(c) ~* c, upper(c) ~* c, c ~* lower(c), c ~* upper(c), c || upper(c) ~* '(.)\1')`
		for collation, last := range map[string]int{"default": 0x10FFFF, "C": 0x2FFF} {
			characters := fmt.Sprintf(` FROM (SELECT code, chr(code) COLLATE "%s" AS c FROM generate_series(1, %d) code
				WHERE code NOT BETWEEN 55296 AND 57343) characters`, collation, last)
			sameTexts(t, theirs, ours, "SELECT "+properties+characters)
			sameTexts(t, theirs, ours, "SELECT "+caseless+characters+" WHERE lower(c COLLATE pg_c_utf8) <> upper(c COLLATE pg_c_utf8)")
		}
	})
}

// outcomeOfConvert gives the hexadecimal result of a conversion, or else its SQLSTATE.
const outcomeOfConvert = `
	CREATE FUNCTION outcome(input bytea, source name, target name) RETURNS text LANGUAGE plpgsql AS $$
	BEGIN
		RETURN '\x' || encode(convert(input, source, target), 'hex');
	EXCEPTION WHEN OTHERS THEN
		RETURN SQLSTATE;
	END $$`

// codesToTry returns every string of one byte, of two if the encoding has such codes, and a sample of longer ones.
func codesToTry(e *charset.Encoding) (codes [][]byte) {
	for b := range 256 {
		codes = append(codes, []byte{byte(b)})
	}
	for pair := 0x8000; pair <= 0xFFFF && e.CodeLength([]byte{0xE0, 0xA1}) == 2; pair++ {
		high, low := byte(pair>>8), byte(pair)
		codes = append(codes, []byte{high, low})
		switch e.Name {
		case "EUC_JP":
			codes = append(codes, []byte{0x8F, high, low})
		case "GB18030":
			codes = append(codes, []byte{0x81, '5', high, low}, []byte{high, low, 0xA4, '7'})
		}
	}
	return codes
}

// charactersToTry returns the basic plane, and a sample of the others.
func charactersToTry() (characters [][]byte) {
	for r := rune(1); r <= 0x10FFFF; r++ {
		if r < 0xD800 || 0xDFFF < r && r <= 0xFFFF || r > 0xFFFF && r%1021 == 0 {
			characters = append(characters, []byte(string(r)))
		}
	}
	return characters
}

// compareConversion checks each input apart from a server, since a statement ends at its first error. It returns those that convert.
func compareConversion(t *testing.T, theirs *pgx.Conn, inputs [][]byte, from, to string,
	convert func([]byte) ([]byte, error)) (good [][]byte) {
	wanted := texts(t, theirs, "SELECT outcome(input, $2, $3) FROM unnest($1::bytea[]) input", inputs, from, to)
	var differences []string
	for i, input := range inputs {
		output, err := convert(input)
		got := `\x` + hex.EncodeToString(output)
		if e, failed := errors.AsType[*pgerr.Error](err); failed {
			got = string(e.Code)
		} else {
			good = append(good, input)
		}
		if got != wanted[i] {
			differences = append(differences, fmt.Sprintf("%x gives %s, not %s", input, got, wanted[i]))
		}
	}
	if len(differences) > 0 {
		t.Errorf("from %s to %s, %d differences: %q", from, to, len(differences), differences[:min(len(differences), 5)])
	}
	return good
}

func TestEveryCode(t *testing.T) {
	theirs := connectTo(t, startPostgres(t))
	if _, err := theirs.Exec(t.Context(), outcomeOfConvert); err != nil {
		t.Fatal(err)
	}
	onShards(t, []int{1}, func(t *testing.T, server *harness.Server) {
		ours := connectTo(t, server)
		for _, e := range charset.All() {
			codes := compareConversion(t, theirs, codesToTry(e), e.Name, "UTF8", func(code []byte) ([]byte, error) {
				text, _, err := transform.Bytes(e.Decoder(), code)
				return text, err
			})
			characters := compareConversion(t, theirs, charactersToTry(), "UTF8", e.Name, func(text []byte) ([]byte, error) {
				return e.Encode(nil, string(text))
			})
			sameTexts(t, theirs, ours, "SELECT convert_from($1, $2)", slices.Concat(codes...), e.Name)
			sameTexts(t, theirs, ours, "SELECT encode(convert($1, 'UTF8', $2), 'hex')", slices.Concat(characters...), e.Name)
		}
	})
}
