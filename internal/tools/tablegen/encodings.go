package main

import (
	"context"
	"fmt"
	"unicode/utf16"

	"github.com/jackc/pgx/v5"

	"github.com/txdb/txdb/sql/charset"
)

const tryConvert = `
	CREATE FUNCTION pg_temp.try_convert(input bytea, source name, target name) RETURNS bytea LANGUAGE plpgsql AS $$
	BEGIN
		RETURN convert(input, source, target);
	EXCEPTION WHEN character_not_in_repertoire OR untranslatable_character THEN
		RETURN NULL;
	END $$`

const convertAll = `
	SELECT input, pg_temp.try_convert(input, $2, $3) FROM unnest($1::bytea[]) WITH ORDINALITY AS t(input, position) ORDER BY position`

// writeEncodings asks PostgreSQL to convert every character of every encoding in both directions, and packs the answers.
func writeEncodings(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, tryConvert); err != nil {
		return err
	}
	tables := map[string][]byte{}
	for _, e := range charset.All() {
		var decoding, encoding runs
		err := convertEach(ctx, conn, codesOf(e), e.Name, "UTF8", func(code, text []byte) {
			decoding.add(charset.CodeNumber(code), uint32([]rune(string(text))[0]))
		})
		if err != nil {
			return err
		}
		err = convertEach(ctx, conn, charactersOf(e), "UTF8", e.Name, func(text, code []byte) {
			encoding.add(uint32([]rune(string(text))[0]), charset.CodeNumber(code))
		})
		if err != nil {
			return err
		}
		tables[e.Name+".decode"] = decoding.text()
		tables[e.Name+".encode"] = encoding.text()
	}
	return writeArchive("sql/charset/tables.zip", tables)
}

// convertEach calls converted, in order, for each input that PostgreSQL can convert.
func convertEach(ctx context.Context, conn *pgx.Conn, inputs [][]byte, from, to string, converted func(input, output []byte)) error {
	rows, err := conn.Query(ctx, convertAll, inputs, from, to)
	if err != nil {
		return err
	}
	var input, output []byte
	_, err = pgx.ForEachRow(rows, []any{&input, &output}, func() error {
		if output != nil {
			converted(input, output)
		}
		return nil
	})
	return err
}

// codesOf returns the well-formed codes beyond ASCII, in the order of their numbers.
func codesOf(e *charset.Encoding) (codes [][]byte) {
	for number := uint32(0x80); number <= charset.LastCodeNumber; number++ {
		code := charset.AppendCode(nil, number)
		if e.CodeLength(code) == len(code) {
			codes = append(codes, code)
		}
	}
	return codes
}

// charactersOf returns the characters beyond ASCII that an encoding might have.
func charactersOf(e *charset.Encoding) (characters [][]byte) {
	last := rune(0xFFFF)
	if e.Name == "GB18030" {
		last = 0x10FFFF
	}
	for r := rune(0x80); r <= last; r++ {
		if !utf16.IsSurrogate(r) {
			characters = append(characters, []byte(string(r)))
		}
	}
	return characters
}

// runs is a run-length encoded mapping of numbers. Pairs are added in ascending order of from.
type runs []run

// run maps from+i to to+i, for each i below length.
type run struct{ from, to, length uint32 }

func (r *runs) add(from, to uint32) {
	if len(*r) > 0 {
		last := &(*r)[len(*r)-1]
		if last.from+last.length == from && last.to+last.length == to {
			last.length++
			return
		}
	}
	*r = append(*r, run{from: from, to: to, length: 1})
}

func (r runs) text() (text []byte) {
	for _, run := range r {
		text = fmt.Appendf(text, "%x %x %x\n", run.from, run.to, run.length)
	}
	return text
}
