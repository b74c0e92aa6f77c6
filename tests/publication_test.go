package tests

import (
	"testing"

	"github.com/txdb/txdb"
)

func TestPublicationsUnderConcurrentChanges(t *testing.T) {
	playAll(t, txdb.Config{}, map[string]string{
		"another session's plan": `
			a: CREATE TABLE log (v int)
			b: BEGIN ISOLATION LEVEL SNAPSHOT; UPDATE log SET v = 1
			b: UPDATE log SET v = 1 => UPDATE 0
			a: CREATE PUBLICATION p FOR ALL TABLES
			b: UPDATE log SET v = 1 => 55000`,
		"a table is dropped after its publication": `
			a: CREATE PUBLICATION p FOR TABLE t
			a: BEGIN; DROP PUBLICATION p
			b: DROP TABLE t => waits
			a: COMMIT
			b: => DROP TABLE`,
		"a column is dropped after its publication": `
			a: CREATE PUBLICATION p FOR TABLE t (k, v)
			a: BEGIN; DROP PUBLICATION p
			b: ALTER TABLE t DROP v => waits
			a: COMMIT
			b: => ALTER TABLE`,
		"a publication is changed after its table is dropped": `
			a: CREATE TABLE u (); CREATE PUBLICATION p FOR TABLE t; CREATE PUBLICATION q FOR TABLE t
			a: BEGIN; DROP TABLE t
			b: ALTER PUBLICATION p SET TABLE u => waits
			c: DROP PUBLICATION q => waits
			a: COMMIT
			b: => ALTER PUBLICATION
			c: => DROP PUBLICATION
			a: SELECT prrelid::regclass FROM pg_publication_rel => u`,
		"a schema and a column list exclude each other": `
			a: CREATE PUBLICATION p
			a: BEGIN; ALTER PUBLICATION p ADD TABLE t (k)
			b: ALTER PUBLICATION p ADD TABLES IN SCHEMA public => waits
			a: COMMIT
			b: => 22023`,
		"a member joins as its schema is dropped": `
			a: CREATE PUBLICATION p; CREATE SCHEMA s
			a: BEGIN; ALTER PUBLICATION p ADD TABLES IN SCHEMA s
			b: DROP SCHEMA s => waits
			a: COMMIT
			b: => DROP SCHEMA
			a: SELECT count(*) FROM pg_publication_namespace => 0`,
	})
}

func TestPublicationsBelongToOneDatabase(t *testing.T) {
	url := start(t, txdb.Config{})
	play(t, url, "a: CREATE DATABASE other\na: CREATE TABLE log (v int)")
	other := connect(t, url+"&dbname=other")
	other.do("CREATE TABLE t (k int); CREATE PUBLICATION p FOR ALL TABLES; CREATE PUBLICATION q FOR TABLE t, TABLES IN SCHEMA public")
	play(t, url, `
		a: SELECT count(*) FROM pg_publication => 0
		a: DELETE FROM log => DELETE 0
		a: DROP DATABASE other WITH (FORCE)`)
}

func TestSubscriberCopiesPublishedGeneratedColumns(t *testing.T) {
	publisher := start(t, txdb.Config{})
	play(t, publisher, `
		a: CREATE TABLE t (k int PRIMARY KEY, doubled int GENERATED ALWAYS AS (k * 2) STORED); INSERT INTO t VALUES (1)
		a: CREATE PUBLICATION p FOR TABLE t WITH (publish_generated_columns = stored)`)
	play(t, start(t, txdb.Config{}), `
		a: CREATE TABLE t (k int PRIMARY KEY, doubled int)
		a: CREATE SUBSCRIPTION s CONNECTION '`+publisher+`' PUBLICATION p
		a: until SELECT count(*) FROM t => 1
		a: TABLE t => 1,2`)
}
