package session

import (
	"cmp"
	"maps"
	"slices"

	"github.com/txdb/txdb/sql/session/settings"
)

// mirror is what a gateway has been told of a session, so that it is told only the changes.
type mirror struct {
	facts                        facts
	initial, committed, reported *settings.Values
	residue                      residue
	unnamed                      *statement
	touched                      map[string]bool // the keys of named records that have changed
	// dialectChanged says that the gateway may misread the rest of this round.
	dialectChanged bool
}

// touch notes that a named record has changed.
func (s *Session) touch(kind byte, name string) {
	if s.mirror != nil && (name != "" || kind != statementRecord) {
		s.mirror.touched[recordKey(kind, name)] = true
	}
}

// AppendChanges adds what has changed in the session's portable state since the
// last call, for State.Apply. Ready says that a round of requests has just ended.
// The session must have come through a gateway.
func (s *Session) AppendChanges(buf []byte, ready bool) []byte {
	m := s.mirror
	m.dialectChanged = m.dialectChanged && !ready
	if now := s.facts(ready); now != m.facts {
		m.facts, buf = now, appendRecord(buf, recordKey(factsRecord, ""), "", now)
	}
	buf = s.appendResidue(s.appendSettings(buf))
	if stmt := s.statements[""]; stmt != m.unnamed {
		m.unnamed, buf = stmt, s.appendNamed(buf, recordKey(statementRecord, ""))
	}
	if len(m.touched) > 0 {
		for key := range m.touched {
			buf = s.appendNamed(buf, key)
		}
		m.touched = map[string]bool{}
	}
	return buf
}

func (s *Session) facts(ready bool) facts {
	f := s.mirror.facts
	f.Started, f.Database, f.Pins, f.RoleUnconfirmed = s.started, s.conn.DatabaseOID(), s.pins(), s.roleUnconfirmed
	// A resumed session may have lost a block's settings since its last ReadyForQuery.
	if ready || s.StatementTime().IsZero() {
		committed := s.committedSettings()
		f.MySQL, f.Autocommit = s.values.MySQL, s.values.Autocommit
		f.IdleTimeout, f.IdleInTransactionTimeout = committed.IdleSessionTimeout, committed.IdleInTransactionTimeout
		f.ControlPortal = s.tx.controlPortal || s.unnamed.stmt != nil && !s.unnamed.begun && s.unnamed.stmt.mayControl()
	}
	return f
}

// committedSettings returns those that would be in force after a rollback.
func (s *Session) committedSettings() *settings.Values {
	if s.tx.txn != nil {
		return s.tx.before.lasting
	}
	return s.lasting
}

func (s *Session) appendSettings(buf []byte) []byte {
	m := s.mirror
	if m.initial != s.initial {
		m.initial, buf = s.initial, appendRecord(buf, recordKey(initialRecord, ""), "", s.initial.Choices())
	}
	if now := s.committedSettings(); m.committed != now {
		m.committed, buf = now, appendRecord(buf, recordKey(settingsRecord, ""), "", now.Choices())
	}
	if m.reported != s.reported {
		if texts := reportedTexts(s.reported); m.reported == nil || !maps.Equal(texts, reportedTexts(m.reported)) {
			buf = appendRecord(buf, recordKey(reportedRecord, ""), "", texts)
		}
		m.reported = s.reported
	}
	return buf
}

func reportedTexts(values *settings.Values) map[string]string {
	texts := map[string]string{}
	for _, setting := range settings.All {
		if setting.Reported {
			texts[setting.Name] = values.Text(setting)
		}
	}
	return texts
}

func (s *Session) appendResidue(buf []byte) []byte {
	now, old := residue{InsertID: cmp.Or(s.mysql.newInsertID, s.mysql.insertID), NextModes: s.mysql.next}, &s.mirror.residue
	now.Currval, now.Lastval = s.conn.SequenceValues()
	if s.values.MySQL { // it changes too often to carry for all
		now.RowCount = s.mysql.newRowCount
	}
	if now.Lastval == old.Lastval && now.InsertID == old.InsertID && now.RowCount == old.RowCount &&
		maps.Equal(now.Currval, old.Currval) && slices.Equal(now.NextModes, old.NextModes) {
		return buf
	}
	*old = now
	old.Currval, old.NextModes = maps.Clone(now.Currval), slices.Clone(now.NextModes)
	return appendRecord(buf, recordKey(residueRecord, ""), "", old)
}

func (s *Session) appendNamed(buf []byte, key string) []byte {
	switch name := key[1:]; key[0] {
	case statementRecord:
		if stmt := s.statements[name]; stmt != nil {
			return appendRecord(buf, key, cmp.Or(stmt.alone, stmt.text), s.describe(stmt))
		}
	case variableRecord:
		if v := s.mysql.variables[name]; v.Type != nil {
			return appendRecord(buf, key, v.Text, v.Type.OID)
		}
	case preparedRecord:
		if p := s.mysql.prepared[name]; p.statement != nil {
			return appendRecord(buf, key, p.statement.Source, nil)
		}
	}
	return appendRemoval(buf, key)
}

func (s *Session) describe(stmt *statement) statementInfo {
	info := statementInfo{Own: stmt.own, MySQL: stmt.mysql != nil, FromSQL: stmt.fromSQL, Prepared: stmt.prepared}
	for _, t := range stmt.params {
		info.Params = append(info.Params, t.OID)
	}
	layout := s.layout(stmt)
	info.ReturnsRows = layout.ReturnsRows
	for _, column := range layout.Columns {
		info.Columns = append(info.Columns, columnInfo{column.Name, column.Type.OID, column.Typmod})
	}
	return info
}
