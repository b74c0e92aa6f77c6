// Package footprint skips the interleavings that are equivalent to one already run. It works out which tables each turn
// of a run may have touched, says which turns are dependent at the isolation level, and leaves the rest to package por.
// Make a Search with NewSearch. It is internal to txdb.
//
// It needs only the text of the statements, the catalog and who waited, so it works on PostgreSQL too.
// What it does not understand is opaque, and depends on everything.
package footprint

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Model knows a schema, and what the sessions have done to it.
type Model struct {
	knowledge
	box       *target.Sandbox
	level     level.Level
	catalog   *catalog
	fixedText bool
	analyses  map[string]analysis // by SQL
	sessions  [maxSessions]access
}

// NewModel returns a model that knows nothing yet, for transactions at a level, which may be empty.
// fixedText says that the statements' constants are the same in every run.
func NewModel(box *target.Sandbox, l level.Level, fixedText bool) *Model {
	m := &Model{box: box, level: l, catalog: newCatalog(), fixedText: fixedText}
	if !box.KnowsBlockers() {
		m.mode = unordered
	}
	for name, value := range box.Settings {
		m.LearnSetting(name, value)
	}
	return m
}

// Load reads the sandbox's schema and default level. It adds to what an earlier call has read.
func (m *Model) Load(ctx context.Context) error {
	m.analyses = map[string]analysis{}
	if m.level != "" {
		m.mode |= modeOf(m.box.EffectiveLevel(m.level))
		return m.catalog.load(ctx, m.box)
	}
	conn, err := m.box.Connect(ctx, "")
	if err != nil {
		return err
	}
	defer conn.Close()
	name, err := conn.Value(ctx, "SHOW transaction_isolation")
	if err != nil {
		return err
	}
	m.LearnSetting("transaction_isolation", name)
	return m.catalog.load(ctx, m.box)
}

// CountAllAborts makes the search reach even the aborts that only PostgreSQL's marks on index pages cause.
// They cannot change the verdict on a spec whose sessions have one transaction each, since one that aborts does not count.
func (m *Model) CountAllAborts() {
	if !m.box.IsTxdb {
		m.mode |= pageMarks
	}
}

// namedLevels are those that SQL has a name for.
var namedLevels = []level.Level{level.ReadUncommitted, level.ReadCommitted, level.Snapshot, level.RepeatableRead, level.Serializable}

// LearnSetting takes note of a setting, or of a statement, that may choose how transactions are kept apart.
func (m *Model) LearnSetting(name, value string) {
	text := level.Fold(name + value)
	names := func(l level.Level) bool { return strings.Contains(text, level.Fold(string(l))) }
	if strings.Contains(text, "isolation") {
		for _, l := range namedLevels {
			if names(l) {
				m.mode |= modeOf(m.box.Meaning(l))
			}
		}
	}
	if strings.Contains(text, "txdbrepeatableread") {
		m.mode |= transactionSnapshots | readMarks
	}
	if strings.Contains(text, "txdb") && strings.Contains(text, "locking") {
		m.mode |= statementSnapshots | readLocks
	}
	if strings.Contains(text, "deferrable") && !strings.Contains(text, "notdeferrable") { // it waits for all that are running
		m.mode |= unordered
	}
}

// analysis is what a statement may do, and to which rows.
type analysis struct {
	access access
	extent extent
}

func (m *Model) accessOf(s sqltext.Statement) access { return m.analyse(s).access }

func (m *Model) analyse(s sqltext.Statement) analysis {
	if a, known := m.analyses[s.SQL]; known {
		return a
	}
	sc := scanner{catalog: m.catalog, dialect: m.box.Dialect, fixedText: m.fixedText, visited: map[any]bool{}}
	sc.statement(s)
	if sc.opaque {
		sc.add(access{reads: everything, writes: everything, locks: everything, sorts: everything})
	}
	a := analysis{sc.access, extent{whole: sc.touched()}}
	isQuery := func(t sqltext.Token) bool { return t.Text == "SELECT" || t.Text == "TABLE" }
	hasSubquery := s.Starts("WITH") || slices.ContainsFunc(s.Tokens[min(1, len(s.Tokens)):], isQuery)
	if m.box.Dialect == sqltext.Postgres && sc.touched() != 0 && sc.probes == 0 && !sc.opaque && !sc.callsCode && !hasSubquery {
		a.extent = m.catalog.extentOf(s.SQL, sc.access)
	}
	m.analyses[s.SQL] = a
	if IsLocal(s) || s.Index("SET_CONFIG") >= 0 {
		m.LearnSetting("", s.SQL)
	}
	// When a notification arrives is not tracked. Nor is what a spec's own steps create, which is gone before it could be read.
	if s.Starts("LISTEN") || sc.defines && m.fixedText {
		m.mode |= unordered
	}
	return a
}

// Learn takes note that a session may send a statement.
func (m *Model) Learn(session int, s sqltext.Statement) {
	a := m.accessOf(s)
	if known := m.sessions[session]; known == with(known, a) {
		return
	}
	m.sessions[session].add(a)
	m.all.add(a)
	m.touched[session] = m.sessions[session].touched()
	own := &m.sessions[session]
	for i := range m.sessions {
		if other := &m.sessions[i]; i != session {
			m.contested |= (own.writes|own.locks)&other.touched() | (other.writes|other.locks)&own.touched()
		}
	}
}

// LearnInvariants takes note of the queries that look at the end of each run. They may tell ids or times apart by their order.
func (m *Model) LearnInvariants(invariants []*spec.Block) {
	for _, invariant := range invariants {
		for _, s := range invariant.Statements {
			m.all.sorts |= m.accessOf(s).sorts
		}
	}
}

func with(a, b access) access {
	a.add(b)
	return a
}

// IsInert reports whether a statement outside a transaction block can neither affect another session nor be affected.
// Once the schema may change, even a query of the catalog can.
func (m *Model) IsInert(s sqltext.Statement) bool {
	return m.accessOf(s) == access{} && (IsLocal(s) || !m.all.defines)
}

// MayWrite reports whether a statement may change a row.
func (m *Model) MayWrite(s sqltext.Statement) bool { return m.accessOf(s).writes != 0 }

// WritesInOneTransaction reports whether a statement may change a row, and means the same in a transaction block.
func (m *Model) WritesInOneTransaction(s sqltext.Statement) bool {
	return m.MayWrite(s) && !m.accessOf(s).commits && (slices.Contains(dataCommands, s.Tokens[0].Text) || s.Starts("EXECUTE"))
}

// HidesCommits reports whether a statement so far runs code that ends transactions. Nothing can be put between those.
func (m *Model) HidesCommits() bool { return m.all.commits }

// DrawsIDs reports whether a statement so far may take a value from a sequence.
func (m *Model) DrawsIDs() bool { return m.all.opaque || m.all.draws&^m.all.stamps != 0 }

// MayDefine reports whether a statement may change the schema.
func (m *Model) MayDefine(s sqltext.Statement) bool { return m.accessOf(s).defines }

// ReadsContested reports whether a statement reads a table that one session changes and another uses.
func (m *Model) ReadsContested(s sqltext.Statement) bool { return m.accessOf(s).reads&m.contested != 0 }

// KeepsSchema reports whether no statement so far may change the schema.
func (m *Model) KeepsSchema() bool { return !m.all.defines }

// Pollers returns the sessions that read on from a remembered id or time, in a table that is written meanwhile.
// byTime says that a time is among those.
func (m *Model) Pollers() (sessions []int, byTime bool) {
	for i, own := range m.sessions {
		if own.polls&m.all.draws != 0 {
			sessions = append(sessions, i)
		}
	}
	return sessions, m.all.polls&m.all.stamps != 0
}

// Written returns the names of the tables that may have been written, in upper case.
func (m *Model) Written() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(m.catalog.relations)), func(name string) bool {
		return !m.all.opaque && m.catalog.relations[name].rows&m.all.writes == 0
	})
}
