package tests

import (
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/sql/function"
)

// The test changes what the build takes for its version, so it must not run in parallel with others.
func TestStartRebuildsCitextKeys(t *testing.T) {
	dir := t.TempDir()
	serveOnce := func(script string) {
		t.Run("served", func(t *testing.T) { play(t, start(t, txdb.Config{Dir: dir, Shards: 2}), script) })
	}
	versions := function.CurrentVersions()
	current := versions[function.UnicodeRules]
	versions[function.UnicodeRules] = "older"
	serveOnce(`a: CREATE EXTENSION citext
		a: CREATE EXTENSION hstore
		a: CREATE TABLE t (login citext PRIMARY KEY, aliases citext[] UNIQUE, plain text UNIQUE, h hstore)
		a: CREATE INDEX converted ON t ((plain::citext))
		a: CREATE INDEX by_key ON t ((h -> 'k'))
		a: INSERT INTO t VALUES ('É', '{a}', 'a', 'k=>1'), ('b', '{B}', 'B', '')`)
	versions[function.UnicodeRules] = current
	equal(t, outdatedIndexes(t, dir), "t_pkey t_aliases_key converted")
	serveOnce("a: INSERT INTO t VALUES ('é') => 23505")
	equal(t, outdatedIndexes(t, dir), "")
}

// The types of an extension have the same OIDs in every database.
func TestExtensionBelongsToOneDatabase(t *testing.T) {
	url := start(t, txdb.Config{})
	other := url + "&dbname=other"
	play(t, url, `a: CREATE DATABASE other
		a: CREATE EXTENSION citext
		a: CREATE TABLE t (login citext)`)
	play(t, other, `a: SELECT 'a'::citext => 42704
		a: CREATE EXTENSION citext
		a: DROP EXTENSION citext
		a: CREATE EXTENSION citext SCHEMA pg_catalog
		a: CREATE TABLE t (login citext)`)
	play(t, url, `a: SELECT 'a'::pg_catalog.citext => 42704
		a: DROP EXTENSION citext => 2BP01
		a: DROP EXTENSION citext CASCADE`)
	play(t, other, "a: INSERT INTO t (login) VALUES ('a')")
}

func TestDroppingAnExtensionWaitsForItsUsers(t *testing.T) {
	play(t, start(t, txdb.Config{}), `a: CREATE EXTENSION ltree
		a: BEGIN
		a: CREATE TABLE t (path ltree)
		b: DROP EXTENSION ltree => waits
		a: COMMIT
		b: => 2BP01
		b: DROP TABLE t
		b: BEGIN
		b: DROP EXTENSION ltree
		a: CREATE VIEW v AS SELECT nlevel('a') => waits
		b: COMMIT
		a: => 42704`)
}
