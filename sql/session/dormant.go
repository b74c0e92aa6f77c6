package session

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
)

// dormant describes a statement that was prepared on another server. It is
// analysed at its first use, so one that no longer fits the catalog fails only then.
type dormant struct {
	statementInfo
	layout Layout
}

func (s *Session) addDormant(name, record string) (err error) {
	d := &dormant{}
	stmt := &statement{dormant: d}
	stmt.text, err = decodeRecord(record, &d.statementInfo)
	if err != nil {
		return err
	}
	stmt.own, stmt.fromSQL, stmt.prepared, d.layout.ReturnsRows = d.Own, d.FromSQL, d.Prepared, d.ReturnsRows
	for _, oid := range d.Params {
		stmt.params = append(stmt.params, s.typeOrText(oid))
	}
	for _, column := range d.Columns {
		d.layout.Columns = append(d.layout.Columns, executor.Column{Name: column.Name, Type: s.typeOrText(column.Type), Typmod: column.Typmod})
	}
	s.statements[strings.Clone(name)] = stmt
	return stmt.memory.Resize(&s.memory, statementBytes+int64(len(name)+len(record)))
}

// findStatement returns a prepared statement that is ready to run.
func (s *Session) findStatement(name []byte) (*statement, error) {
	stmt := s.statements[string(name)]
	switch {
	case stmt == nil:
		return nil, errNoStatement(string(name))
	case stmt.dormant != nil:
		return s.revive(string(name), stmt)
	}
	return stmt, nil
}

func (s *Session) revive(name string, old *statement) (*statement, error) {
	if !s.activity.inStatement {
		s.activity.beginStatement(old.text, s.values)
	}
	source := s.source
	s.source = old.text
	stmt, err := s.prepareAgain(old)
	if err != nil {
		return nil, err
	}
	s.source = source
	if !stmt.own && !slices.EqualFunc(s.layout(stmt).Columns, old.dormant.Columns, sameColumn) {
		err := pgerr.New(pgerr.FeatureNotSupported, "cached plan must not change result type")
		err.Routine = "RevalidateCachedQuery" // drivers look for it, to prepare again
		return nil, err
	}
	if err := s.memory.Take(statementBytes + int64(len(name))); err != nil {
		return nil, err
	}
	old.memory.Release()
	s.memory.Keep(&stmt.memory)
	stmt.prepared, stmt.fromSQL = old.prepared, old.fromSQL
	s.statements[name] = stmt
	if s.mirror.unnamed == old {
		s.mirror.unnamed = stmt
	}
	return stmt, nil
}

func sameColumn(now executor.Column, before columnInfo) bool {
	return columnInfo{now.Name, now.Type.OID, now.Typmod} == before
}

// prepareAgain reads a dormant statement in the dialect that it was written in.
func (s *Session) prepareAgain(old *statement) (*statement, error) {
	switch d := old.dormant; {
	case d.MySQL:
		return s.parseMySQL(old.text, d.Params)
	case !d.FromSQL:
		return s.parsePostgres(old.text, d.Params)
	}
	if err := s.claimParse(old.text); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(old.text)
	if err != nil {
		return nil, err
	}
	params, err := s.declaredTypes(old.dormant.Params)
	if err != nil {
		return nil, err
	}
	return s.prepare(old.text, parsed[0].Stmt.GetPrepareStmt().GetQuery(), params)
}
