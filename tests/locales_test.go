package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/check"
	"github.com/txdb/txdb/sql/function"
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
		{"LOCALE 'en_US.UTF-8'", "c,en_US.UTF-8,en_US.UTF-8," + unicode},
		{"LC_COLLATE 'sv_SE.utf8'", "c,sv_SE.utf8,C," + ascii},
		{"LOCALE_PROVIDER icu ICU_LOCALE 'de_DE'", "i,C,C,de-DE" + unicode},
		{"LOCALE 'en_US.UTF-8' BUILTIN_LOCALE 'C'", "b,en_US.UTF-8,en_US.UTF-8,C" + ascii},
		{"BUILTIN_LOCALE 'PG_UNICODE_FAST'", "b,C,C,PG_UNICODE_FAST" + unicode},
		{"LOCALE_PROVIDER libc LOCALE 'C.UTF-8'", "c,C.UTF-8,C.UTF-8," + unicode},
		{"LOCALE 'klingon'", "42809"},
		{"LOCALE_PROVIDER builtin LOCALE 'en_US.UTF-8'", "42809"},
		{"LOCALE_PROVIDER icu", "22023"},
		{"LOCALE 'br_FR.UTF-8'", "0A000"},
		{"ICU_LOCALE 'und' ICU_RULES '&a<z'", "0A000"},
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

func TestDatabaseCollation(t *testing.T) {
	url := start(t, txdb.Config{Shards: 3})
	connect(t, url).do("CREATE DATABASE shop LOCALE 'en_US.UTF-8'")
	c := connect(t, inDatabase(url, "shop"))
	c.do(`CREATE TABLE t (word text PRIMARY KEY, code text COLLATE "C");
		CREATE INDEX ON t (word text_pattern_ops);
		INSERT INTO t SELECT w, w FROM unnest('{b,A,é,a,B,z,ab}'::text[]) w`)
	for _, q := range [][2]string{
		{"SELECT string_agg(word, ' ') FROM (SELECT word FROM t ORDER BY word) s", "a A ab b B é z"},
		{"SELECT string_agg(word, ' ' ORDER BY code) FROM t", "A B a ab b z é"},
		{"SELECT string_agg(word, ' ' ORDER BY (word, 1)) FROM t WHERE word BETWEEN 'B' AND 'z'", "B é z"},
		{"SELECT string_agg(word, ' ' ORDER BY word) FROM t WHERE word LIKE 'a%'", "a ab"},
		{"SELECT min(word), max(word), max(code), 'a' < 'B', 'a'::name < 'B' FROM t", "a,z,é,t,f"},
		{"SELECT count(*) FROM t a JOIN t b ON a.word = b.code", "7"},
	} {
		equal(t, c.try(q[0]), q[1])
	}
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

// The test changes what the build takes for its version, so it must not run in parallel with others.
func TestStartRebuildsCollatedKeys(t *testing.T) {
	dir := t.TempDir()
	serveOnce := func(script string) {
		t.Run("served", func(t *testing.T) { play(t, start(t, txdb.Config{Dir: dir, Shards: 2}), script) })
	}
	versions := function.CurrentVersions()
	current := versions[function.CollationRules]
	versions[function.CollationRules] = "older"
	serveOnce(`a: CREATE TABLE t (word text COLLATE unicode PRIMARY KEY, plain text UNIQUE)
		a: CREATE INDEX collated ON t (plain COLLATE unicode)
		a: INSERT INTO t VALUES ('a', 'a'), ('B', 'B')`)
	versions[function.CollationRules] = current
	equal(t, outdatedIndexes(t, dir), "t_pkey collated")
	serveOnce("a: INSERT INTO t VALUES ('B', 'c') => 23505")
	equal(t, outdatedIndexes(t, dir), "")
}

func TestClusterRebuildsOutdatedIndexes(t *testing.T) {
	t.Parallel()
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
