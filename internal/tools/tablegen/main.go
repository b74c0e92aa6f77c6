// Command tablegen rewrites the tables that txdb embeds. docs/locales.md says when to run it.
//
//	tablegen text URL     asks a PostgreSQL server for Unicode's cases and classes, and for the encodings
//	tablegen zones DIR    packs a directory of compiled time zones
//
// Run it from the root of the repository.
package main

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/jackc/pgx/v5"
)

func main() {
	var err error
	switch {
	case len(os.Args) == 3 && os.Args[1] == "text":
		err = writeTextTables(context.Background(), os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == "zones":
		err = writeZones(os.DirFS(os.Args[2]))
	default:
		err = errors.New("usage: tablegen text URL | tablegen zones DIR")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func writeTextTables(ctx context.Context, url string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	return errors.Join(writeUnicode(ctx, conn), writeEncodings(ctx, conn), conn.Close(ctx))
}

// writeArchive writes a zip file whose bytes depend only on its entries.
func writeArchive(path string, entries map[string][]byte) error {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		w, err := archive.Create(name)
		if err != nil {
			return err
		}
		if _, err := w.Write(entries[name]); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}
