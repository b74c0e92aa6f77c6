package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/check"
	"github.com/txdb/txdb/storage"
)

func inDatabase(url, name string) string { return strings.Replace(url, "/postgres?", "/"+name+"?", 1) }

func TestDatabaseLocales(t *testing.T) {
	url := start(t, txdb.Config{})
	admin := connect(t, url)
	const describe = `SELECT datlocprovider, datcollate, datctype, datlocale, lower('É'), 'é' ~ '\w',
		'"é"' @@ '$ like_regex "\\w"'::jsonpath
		FROM pg_database WHERE datname = current_database()`
	const unicode, ascii = ",é,t,t", ",É,f,f"
	equal(t, admin.try(describe), "b,C,C,C.UTF-8"+unicode)
	for i, c := range []struct{ options, want string }{
		{"", "b,C,C,C.UTF-8" + unicode},
		{"TEMPLATE template0 LC_COLLATE 'C'", "b,C,C,C.UTF-8" + unicode},
		{"LOCALE 'C.UTF-8'", "b,C.UTF-8,C.UTF-8,C.UTF-8" + unicode},
		{"LOCALE_PROVIDER builtin LOCALE 'C' BUILTIN_LOCALE 'C.UTF8'", "b,C,C,C.UTF-8" + unicode},
		{"LOCALE 'C' LC_CTYPE 'C.UTF-8'", "b,C,C.UTF-8,C.UTF-8" + unicode},
		{"LOCALE 'C'", "b,C,C,C" + ascii},
		{"BUILTIN_LOCALE 'C'", "b,C,C,C" + ascii},
		{"LC_CTYPE 'C'", "c,C,C," + ascii},
		{"LOCALE_PROVIDER libc LOCALE 'POSIX'", "c,C,C," + ascii},
		{"LOCALE 'en_US.UTF-8'", "0A000"},
		{"BUILTIN_LOCALE 'PG_UNICODE_FAST'", "0A000"},
		{"LOCALE_PROVIDER libc LOCALE 'C.UTF-8'", "0A000"},
		{"LOCALE_PROVIDER libc BUILTIN_LOCALE 'C'", "42P17"},
		{"LOCALE 'C' LOCALE 'C.UTF-8'", "42601"},
	} {
		name := fmt.Sprint("d", i)
		got := admin.try("CREATE DATABASE " + name + " " + c.options)
		if got == "CREATE DATABASE" {
			got = connect(t, inDatabase(url, name)).try(describe)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.options, got, c.want)
		}
	}
	admin.do("CREATE DATABASE plain LOCALE 'C'")
	equal(t, connect(t, inDatabase(url, "plain")).try("SELECT lower('É' COLLATE pg_c_utf8)"), "é")
}

// The sample was written under time zones older than 2026b, in which Vancouver still had a winter time.
const olderZones = "formats/1-zones"

func outdatedIndexes(t *testing.T, dir string) string {
	report, err := check.Directory(t.Context(), dir, func(string, int64) {})
	must(t, err)
	var names []string
	for _, description := range report.Outdated {
		names = append(names, strings.Fields(description)[1])
	}
	return strings.Join(append(names, report.Problems...), " ")
}

func TestStartRebuildsOutdatedIndexes(t *testing.T) {
	dir := filepath.Join(unpackSample(t, olderZones), "data")
	serveOnce := func(script string) {
		t.Run("served", func(t *testing.T) {
			hindrances := map[string]string{"default_transaction_read_only": "on", "txdb.dialect": "mysql"}
			play(t, start(t, txdb.Config{Dir: dir, Settings: hindrances})+"&txdb.dialect=postgres&default_transaction_read_only=off",
				script)
		})
	}
	equal(t, outdatedIndexes(t, dir), "by_local on_the_day once_a_day held_local")
	serveOnce("a: COMMIT PREPARED 'held'")
	equal(t, outdatedIndexes(t, dir), "once_a_day held_local")
	serveOnce("a: DELETE FROM daily WHERE at = '2027-01-15 07:30Z'")
	equal(t, outdatedIndexes(t, dir), "once_a_day")
	serveOnce("a: INSERT INTO daily VALUES ('2027-01-15 20:00Z') => 23505")
	equal(t, outdatedIndexes(t, dir), "")
}

func TestClusterRebuildsOutdatedIndexes(t *testing.T) {
	servers := found(t, 3, txdb.Config{Dir: filepath.Join(unpackSample(t, olderZones), "data")})
	play(t, servers[1].URL(), script(t, olderZones, "expect.txt"))
}

func TestOpeningKeepsOlderBuildsOut(t *testing.T) {
	dir := filepath.Join(unpackSample(t, "formats/1"), "data")
	start(t, txdb.Config{Dir: dir})
	manifest, err := os.ReadFile(filepath.Join(dir, "txdb.json"))
	must(t, err)
	equal(t, strings.HasPrefix(string(manifest), fmt.Sprintf(`{"format":%d,`, storage.FormatVersion)), true)
}
