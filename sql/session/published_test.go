package session_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// describePublished gives what is sent of a table: as which, the columns, and for each change the keys from 1 to 4 that pass.
func describePublished(cat *catalog.Snapshot, table, publications string) string {
	r := cat.Relation(cat.Find(catalog.Name{Parent: catalog.PublicSchema, Class: catalog.RelationNames, Name: table}))
	published, err := cat.Published(catalog.PostgresDatabase, strings.Fields(publications), r)
	if err != nil {
		return string(pgerr.From(err).Code)
	}
	text := fmt.Sprint(published.As.Name, published.As.ColumnNames(published.Columns))
	for change, filters := range published.Filters {
		if !published.Changes[change] {
			continue
		}
		text += " " + catalog.ChangeNames[change] + ":"
		passes := pgerr.Must(executor.CompileRowFilters(cat, published.As, filters))
		for key := range int64(4) {
			row := make([]types.Value, len(published.As.Columns))
			row[published.As.ColumnIndex("k")] = types.NewInt(key + 1)
			if pgerr.Must(passes(row)) {
				text += fmt.Sprint(key + 1)
			}
		}
	}
	return text
}

func TestPublicationsCombineInAPastCatalog(t *testing.T) {
	s := startJobServer(t)
	s.query(`DO $$ BEGIN
		CREATE TABLE top (gone int, k int, v text, g int GENERATED ALWAYS AS (k * 2) STORED) PARTITION BY RANGE (k);
		ALTER TABLE top DROP gone;
		CREATE TABLE middle PARTITION OF top DEFAULT PARTITION BY RANGE (k);
		CREATE TABLE leaf PARTITION OF middle DEFAULT;
		CREATE TABLE other (k int);
		CREATE PUBLICATION one FOR TABLE leaf WHERE (k = 1) WITH (publish = 'insert, update');
		CREATE PUBLICATION two FOR TABLE leaf WHERE (k = 2 OR v > 'a') WITH (publish = 'insert');
		CREATE PUBLICATION whole FOR TABLE top WITH (publish = 'update');
		CREATE PUBLICATION narrow FOR TABLE leaf (k);
		CREATE PUBLICATION generated FOR TABLE leaf WITH (publish = 'delete', publish_generated_columns = stored);
		CREATE PUBLICATION via_middle FOR TABLE middle (k) WHERE (k > 3) WITH (publish = 'insert', publish_via_partition_root);
		CREATE PUBLICATION via_top FOR TABLE top WHERE (k IN (2, 3)), middle WITH (publish = 'insert', publish_via_partition_root);
		CREATE PUBLICATION by_schema FOR TABLE other WHERE (k = 1), TABLES IN SCHEMA public WITH (publish = 'insert');
		CREATE PUBLICATION roots FOR ALL TABLES WITH (publish = 'delete', publish_via_partition_root);
	END $$`)
	past := s.engine.Catalog()
	s.query("DROP TABLE top")
	for _, c := range []struct{ table, publications, want string }{
		{"leaf", "one", "leaf[k v] insert:1 update:1"},
		{"leaf", "one two", "leaf[k v] insert:12 update:1"},
		{"leaf", "one whole", "leaf[k v] insert:1 update:1234"},
		{"leaf", "generated", "leaf[k v g] delete:1234"},
		{"leaf", "one via_middle", "middle[k] insert:4 update:1234"},
		{"leaf", "via_top via_middle", "top[k v] insert:23"},
		{"leaf", "roots", "top[k v] delete:1234"},
		{"top", "whole", "top[]"},
		{"other", "one", "other[]"},
		{"other", "by_schema", "other[k] insert:1234"},
		{"leaf", "one narrow", "0A000"},
		{"leaf", "one generated", "0A000"},
		{"leaf", "one missing", "42704"},
	} {
		if got := describePublished(past, c.table, c.publications); got != c.want {
			t.Errorf("%s by %s: got %q, want %q", c.table, c.publications, got, c.want)
		}
	}
}
