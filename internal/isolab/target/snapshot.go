package target

import (
	"context"
	"fmt"
	"strings"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// Snapshot holds the rows and the sequences of a sandbox, in temporary tables of its control connection.
// Restoring it is quicker than a setup, gives the same clock readings and random values each time, and leaves
// the schema alone, which a connected program may have cached.
type Snapshot struct {
	box       *Sandbox
	relations []Relation
	// Tables holds the rows, by relation.
	Tables []Table

	// These are SQL. refill copies the rows back into each table that is empty.
	refill, disableTriggers, enableTriggers, setSequences string
}

// Snapshot saves the sandbox's data, and replaces any earlier Snapshot.
// It returns nil if the server or the schema does not let that be restored.
func (b *Sandbox) Snapshot(ctx context.Context) (*Snapshot, error) {
	s := &Snapshot{box: b}
	err := s.take(ctx)
	if Code(err) != "" {
		return nil, b.control.Do(ctx, "ROLLBACK")
	}
	if err != nil {
		return nil, err
	}
	changed, err := s.changed(ctx)
	if err != nil || changed != nil {
		return nil, err
	}
	return s, nil
}

// take saves the data, and tries a restore.
func (s *Snapshot) take(ctx context.Context) (err error) {
	s.relations, err = s.box.Relations(ctx, Tables)
	if err != nil {
		return err
	}
	s.Tables, err = s.box.readTables(ctx, s.relations)
	if err != nil {
		return err
	}
	for _, save := range []func(context.Context) error{s.copyRows, s.listTriggers, s.saveSequences} {
		if err := save(ctx); err != nil {
			return err
		}
	}
	return s.restore(ctx, s.relations)
}

func (s *Snapshot) copyRows(ctx context.Context) error {
	const columnsQuery = `SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
		WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''`
	const refill = "%s AS (INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE " +
		"SELECT * FROM pg_temp.%[1]s WHERE NOT EXISTS (SELECT FROM ONLY %[2]s))"
	control := s.box.control
	if err := control.Do(ctx, "DISCARD TEMP"); err != nil {
		return err
	}
	var refills []string
	for i, r := range s.relations {
		if len(s.Tables[i].Rows) == 0 {
			continue
		}
		columns, err := control.Value(ctx, fmt.Sprintf(columnsQuery, r.Literal()))
		if err != nil {
			return err
		}
		copied, table := fmt.Sprint("txdb_lab_copy_", i), r.SQL(sqltext.Postgres)
		if err := control.Do(ctx, fmt.Sprintf("CREATE TEMP TABLE %s AS SELECT %s FROM ONLY %s", copied, columns, table)); err != nil {
			return err
		}
		refills = append(refills, fmt.Sprintf(refill, copied, table, columns))
	}
	if refills != nil { // one statement, so that foreign keys are checked only when all rows are back
		s.refill = "WITH " + strings.Join(refills, ", ") + " SELECT;"
	}
	return nil
}

func (s *Snapshot) listTriggers(ctx context.Context) error {
	triggers, err := s.box.control.Query(ctx, `SELECT tgrelid::regclass::text, quote_ident(tgname), tgenabled
		FROM pg_trigger t JOIN pg_class c ON c.oid = tgrelid WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND relkind = 'r'`)
	for _, row := range triggers.Rows {
		table, trigger, when := *row[0], *row[1], map[string]string{"A": "ALWAYS"}[*row[2]]
		s.disableTriggers += fmt.Sprintf("ALTER TABLE %s DISABLE TRIGGER %s;", table, trigger)
		s.enableTriggers += fmt.Sprintf("ALTER TABLE %s ENABLE %s TRIGGER %s;", table, when, trigger)
	}
	return err
}

func (s *Snapshot) saveSequences(ctx context.Context) error {
	sequences, err := s.box.Relations(ctx, Sequences)
	if err != nil {
		return err
	}
	for _, sequence := range sequences {
		state, err := s.box.control.Value(ctx, "SELECT last_value || ', ' || is_called FROM "+sequence.SQL(sqltext.Postgres))
		if err != nil {
			return err
		}
		s.setSequences += fmt.Sprintf("SELECT setval(%s, %s);", sequence.Literal(), state)
	}
	return nil
}

// Restore brings the data back. The schema must not have changed, and no transaction may be open.
func (s *Snapshot) Restore(ctx context.Context) error {
	changed, err := s.changed(ctx)
	if err != nil {
		return err
	}
	return s.restore(ctx, changed)
}

func (s *Snapshot) changed(ctx context.Context) (changed []Relation, err error) {
	tables, err := s.box.readTables(ctx, s.relations)
	for i, table := range tables {
		if !table.Equal(s.Tables[i]) {
			changed = append(changed, s.relations[i])
		}
	}
	return changed, err
}

// restore uses TRUNCATE, after which the rows lie in the same physical order every time.
func (s *Snapshot) restore(ctx context.Context, tables []Relation) error {
	if len(tables) == 0 {
		return s.box.control.Do(ctx, s.setSequences)
	}
	var names []string
	for _, table := range tables {
		names = append(names, table.SQL(sqltext.Postgres))
	}
	const begin = "BEGIN; SET LOCAL synchronous_commit = off; SET CONSTRAINTS ALL IMMEDIATE;"
	truncate := "TRUNCATE " + strings.Join(names, ", ") + " CASCADE;"
	return s.box.control.Do(ctx, begin+s.disableTriggers+truncate+s.refill+s.enableTriggers+s.setSequences+"COMMIT")
}

// SkipSequences moves each sequence on by a distance of its own, which shows what values come from which.
func (b *Sandbox) SkipSequences(ctx context.Context) error {
	const shortest, increase = 1009, 101
	sequences, err := b.Relations(ctx, Sequences)
	for i, s := range sequences {
		// The error is ignored: a sequence whose range is too short to skip has its values compared as they are.
		_ = b.control.Do(ctx, fmt.Sprintf("SELECT setval(%s, nextval(%[1]s) + %d)", s.Literal(), shortest+i*increase))
	}
	return err
}
