//go:build conformance

package conformance

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pglogrepl"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// TestDecodingMatchesPostgres reads the same changes from both servers, with each plugin and with pg_recvlogical.
func TestDecodingMatchesPostgres(t *testing.T) {
	oracle := startPostgres(t, "wal_level=logical", "autovacuum=off")
	onShards(t, []int{3}, func(t *testing.T, server *harness.Server) {
		txdb, postgres := (&pair{txdb: server, postgres: oracle}).create(t)
		for _, d := range []database{txdb, postgres} {
			d.recvlogical("--create-slot", "--slot=text")
			d.recvlogical("--create-slot", "--slot=binary", "--plugin=pgoutput")
			d.psql("", "-f", "decoding.sql")
		}
		for name, read := range map[string]func(database) string{
			"plain":    func(d database) string { return d.pgoutput("'publication_names', 'plain, inserts', 'messages', 'on'") },
			"filtered": func(d database) string { return d.pgoutput("'publication_names', 'filtered'") },
			"both":     func(d database) string { return d.pgoutput("'publication_names', 'filtered, plain', 'binary', 'on'") },
		} {
			t.Run(name, func(t *testing.T) { requireSame(t, read(txdb), read(postgres)) })
		}
		requireSame(t, txdb.testDecoding(), postgres.testDecoding())

		txdb.psql("INSERT INTO keyless VALUES (8, 'next')")
		requireSame(t, txdb.testDecoding(), "BEGIN\ntable public.keyless: INSERT: a[integer]:8 b[text]:'next'\nCOMMIT\n")
		txdb.recvlogical("--drop-slot", "--slot=text")
		requireSame(t, txdb.psql("SELECT slot_name FROM pg_replication_slots", "-At"), "binary\n")
	})
}

func (d database) recvlogical(args ...string) string {
	d.Helper()
	return d.run("sql", "", tool("pg_recvlogical"), append(args, "--dbname="+d.name, "--no-loop")...)
}

// testDecoding consumes all that the slot "text" has.
func (d database) testDecoding() string {
	end := strings.TrimSpace(d.psql("SELECT pg_current_wal_lsn()", "-At"))
	return d.recvlogical("--start", "--slot=text", "--file=-", "--endpos="+end, "-o", "include-xids=off", "-o", "skip-empty-xacts")
}

// pgoutput words the messages of the slot "binary", without the OIDs, positions and times in which servers differ.
func (d database) pgoutput(options string) string {
	query := `SELECT encode(data, 'hex')
		FROM pg_logical_slot_peek_binary_changes('binary', NULL, NULL, 'proto_version', '1', ` + options + ")"
	words := pgoutputWords{names: map[uint32]string{}}
	var lines strings.Builder
	for _, encoded := range strings.Fields(d.psql(query, "-At")) {
		data, err := hex.DecodeString(encoded)
		if err != nil {
			d.Fatal(err)
		}
		message, err := pglogrepl.Parse(data)
		if err != nil {
			d.Fatal(err)
		}
		if line := words.of(message); line != "" {
			lines.WriteString(line + "\n")
		}
	}
	return lines.String()
}

// pgoutputWords puts the latest description of a table or a type in the place of its OID.
type pgoutputWords struct{ names map[uint32]string }

func (w pgoutputWords) of(message pglogrepl.Message) string {
	switch m := message.(type) {
	case *pglogrepl.TypeMessage:
		w.names[m.DataType] = m.Namespace + "." + m.Name
	case *pglogrepl.RelationMessage:
		name := fmt.Sprintf("%s.%s %c", m.Namespace, m.RelationName, m.ReplicaIdentity)
		for _, c := range m.Columns {
			name += fmt.Sprintf(" %s:%s/%d/%d", c.Name, cmp.Or(w.names[c.DataType], fmt.Sprint(c.DataType)), c.TypeModifier, c.Flags)
		}
		w.names[m.RelationID] = name
	case *pglogrepl.InsertMessage:
		return fmt.Sprintf("insert %s: %s", w.names[m.RelationID], tupleWords(m.Tuple))
	case *pglogrepl.UpdateMessage:
		return fmt.Sprintf("update %s: %q %s to %s", w.names[m.RelationID], m.OldTupleType, tupleWords(m.OldTuple), tupleWords(m.NewTuple))
	case *pglogrepl.DeleteMessage:
		return fmt.Sprintf("delete %s: %q %s", w.names[m.RelationID], m.OldTupleType, tupleWords(m.OldTuple))
	case *pglogrepl.TruncateMessage:
		var tables []string
		for _, id := range m.RelationIDs {
			tables = append(tables, w.names[id])
		}
		return fmt.Sprintf("truncate %q: %d", tables, m.Option)
	case *pglogrepl.LogicalDecodingMessage:
		return fmt.Sprintf("message %t %s %q", m.Transactional, m.Prefix, m.Content)
	default:
		return message.Type().String()
	}
	return ""
}

func tupleWords(tuple *pglogrepl.TupleData) (words []string) {
	if tuple == nil {
		return nil
	}
	for _, column := range tuple.Columns {
		words = append(words, fmt.Sprintf("%c%q", column.DataType, column.Data))
	}
	return words
}
