package upstream

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Table is what a subscription's publications send of one table.
type Table struct {
	Schema, Name string
	Columns      []string

	partitioned bool
	// filters holds the row filter of each publication, which is empty if that has none.
	filters []string
}

// The versions of PostgreSQL that brought what a query needs.
const (
	withGeneratedColumns   = 12
	withRowFilters         = 15
	withPublicationLists   = 16
	withPublishedGenerated = 18
)

func (c *Conn) tablesQuery(publications []string) string {
	filter, sent, listed := "NULL", "", ""
	if c.version >= withGeneratedColumns && c.version < withPublishedGenerated {
		sent = " AND a.attgenerated = ''"
	}
	if c.version >= withRowFilters {
		filter = "t.rowfilter"
		sent += " AND a.attname = ANY (t.attnames)"
	}
	if c.version >= withPublicationLists { // leaves out a partition whose ancestor another of the publications sends whole
		listed = " AND c.oid IN (SELECT relid FROM pg_catalog.pg_get_publication_tables(VARIADIC ARRAY[" + literals(publications) + "]))"
	}
	return `SELECT t.schemaname, t.tablename, c.relkind, ` + filter + `, pg_catalog.to_json(ARRAY(
			SELECT a.attname FROM pg_catalog.pg_attribute a
			WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped` + sent + ` ORDER BY a.attnum))
		FROM pg_catalog.pg_publication_tables t
		JOIN pg_catalog.pg_namespace n ON n.nspname = t.schemaname
		JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = t.tablename
		WHERE t.pubname IN (` + literals(publications) + `)` + listed + ` ORDER BY 1, 2`
}

// Tables lists the tables of the subscription's publications, and those of the publications that do not exist.
func (c *Conn) Tables() (tables []Table, missing []string, _ error) {
	rows, err := c.query("SELECT pubname FROM pg_catalog.pg_publication WHERE pubname IN ("+literals(c.sub.Publications)+")", 1)
	found := slices.Concat(rows...)
	missing = slices.DeleteFunc(slices.Clone(c.sub.Publications), func(name string) bool { return slices.Contains(found, name) })
	if len(found) == 0 {
		return nil, missing, c.failed(err, "receive list of publications from the publisher")
	}
	tables, err = c.tablesOf(found)
	return tables, missing, err
}

func (c *Conn) tablesOf(publications []string) (tables []Table, _ error) {
	const action = "receive list of replicated tables from the publisher"
	rows, err := c.query(c.tablesQuery(publications), 5)
	if err != nil {
		return nil, c.failed(err, action)
	}
	for _, row := range rows {
		t := Table{Schema: row[0], Name: row[1], partitioned: row[2] == "p", filters: []string{row[3]}}
		if err := json.Unmarshal([]byte(row[4]), &t.Columns); err != nil {
			return nil, c.failed(err, action)
		}
		switch last := len(tables) - 1; {
		case last < 0 || tables[last].Schema != t.Schema || tables[last].Name != t.Name:
			tables = append(tables, t)
		case slices.Equal(tables[last].Columns, t.Columns):
			tables[last].filters = append(tables[last].filters, t.filters...)
		default:
			return nil, pgerr.New(pgerr.FeatureNotSupported,
				`cannot use different column lists for table "%s.%s" in different publications`, t.Schema, t.Name)
		}
	}
	return tables, nil
}

// BeginSnapshot starts the transaction that Copy reads in, and returns its place in the stream: it sees
// exactly the transactions that finished before that position. A temporary slot provides the two.
func (c *Conn) BeginSnapshot() (position uint64, _ error) {
	const action = "take a snapshot on the publisher"
	if _, err := c.query("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ", 0); err != nil {
		return 0, c.failed(err, action)
	}
	name := quote(fmt.Sprintf("%s_sync_%s", c.sub.Origin(), strings.ToLower(rand.Text())))
	options := pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "USE_SNAPSHOT"}
	slot, err := pglogrepl.CreateReplicationSlot(c.ctx, c.pg, name, "pgoutput", options)
	if err != nil {
		return 0, c.failed(err, action)
	}
	position, ok := types.ParseLSN(slot.ConsistentPoint)
	if !ok {
		return 0, c.failed(errors.New("the slot has no consistent point"), action)
	}
	return position, nil
}

// ColumnList returns the table's columns as COPY names them.
func (t *Table) ColumnList() string {
	quoted := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, ", ")
}

// CopyFormat returns the options with which Copy's data is to be read.
func (c *Conn) CopyFormat() string {
	if c.sub.Binary {
		return "(FORMAT binary)"
	}
	return "(FORMAT text)"
}

// Copy passes the published rows of a table to load, which must read them all. If the
// publisher fails, its error is load's. After any error the connection can only be closed.
func (c *Conn) Copy(t *Table, load func(io.Reader) error) error {
	source := quote(t.Schema) + "." + quote(t.Name)
	if !t.partitioned { // a table's children are published by themselves
		source = "ONLY " + source
	}
	if !slices.Contains(t.filters, "") {
		source += " WHERE (" + strings.Join(t.filters, ") OR (") + ")"
	}
	in := &copyReader{conn: c, action: fmt.Sprintf(`copy table "%s.%s" from the publisher`, t.Schema, t.Name)}
	if err := in.start("COPY (SELECT " + t.ColumnList() + " FROM " + source + ") TO STDOUT " + c.CopyFormat()); err != nil {
		return err
	}
	defer c.interruptOnCancel()()
	if err := load(in); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, in)
	return err
}
