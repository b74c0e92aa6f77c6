package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
)

const everyCharacter = `
	WITH characters AS (
		SELECT code, chr(code) COLLATE pg_c_utf8 AS c FROM generate_series(1, 0x10FFFF) code WHERE code NOT BETWEEN 0xD800 AND 0xDFFF
	)`

// unicodeFiles gives the query for each file of package locale, which describes their formats.
var unicodeFiles = map[string]string{
	"version.txt": `SELECT unicode_version()`,
	"cases.txt": everyCharacter + `
		SELECT string_agg(concat_ws(' ', to_hex(code), to_hex(ascii(lower(c))), to_hex(ascii(upper(c))), to_hex(ascii(casefold(c)))),
			E'\n' ORDER BY code)
		FROM characters WHERE lower(c) <> c OR upper(c) <> c OR casefold(c) <> c`,
	"classes.txt": everyCharacter + `, classified AS (
			SELECT code, concat((SELECT string_agg(' ' || class, '' ORDER BY class)
				FROM unnest('{alpha,digit,graph,lower,print,punct,space,upper}'::text[]) class
				WHERE c ~ ('[[:' || class || ':]]'))) AS classes
			FROM characters
		)
		SELECT string_agg(to_hex(code) || classes, E'\n' ORDER BY code)
		FROM (SELECT *, lag(classes, 1, '') OVER (ORDER BY code) AS previous FROM classified) changes WHERE classes <> previous`,
}

func writeUnicode(ctx context.Context, conn *pgx.Conn) error {
	for name, query := range unicodeFiles {
		var text string
		if err := conn.QueryRow(ctx, query).Scan(&text); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join("sql/locale", name), []byte(text+"\n"), 0o644); err != nil {
			return err
		}
	}
	return nil
}
