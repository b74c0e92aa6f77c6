package saga

import (
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/systable"
	"github.com/txdb/txdb/sql/types"
)

// registerView adds txdb_sagas, which is read like a table: at the statement's snapshot and level.
func registerView(r *catalog.Registry) {
	columns := systable.ParseNullColumns(r.Registry, `name:text owner:name state:text began:timestamptz deadline:timestamptz
		step:int4 role:name compensation:text attempts:int4 next_attempt:timestamptz sqlstate:text error:text`)
	rows := func(scan catalog.SystemScan, emit func(...types.Value) error) error {
		conn, err := executor.ConnOf(scan.Env)
		if err != nil {
			return err
		}
		if err := conn.RequireLeader(); err != nil {
			return err
		}
		view, err := conn.StatementView()
		if err != nil {
			return err
		}
		defer view.Close()
		st := store{view: view, database: conn.DatabaseOID()}
		return st.each(func(s *saga) error {
			row, err := describe(scan.Catalog, st, s)
			if row == nil || err != nil {
				return err
			}
			return emit(columns.Values(row)...)
		})
	}
	r.AddTable(catalog.SystemTable{Name: "txdb_sagas", View: true, Columns: columns.Fields, Rows: rows})
}

// describe returns nil for a saga that the user may not see. The text of a
// compensation and of its error may hold data, so they are only for the role that recorded it.
func describe(cat *catalog.Path, st store, s *saga) (systable.Row, error) {
	ownsStep := s.Steps > 0 && cat.User.Has(s.Role)
	if !ownsStep && !cat.User.Has(s.Owner) {
		return nil, nil
	}
	roleName := func(oid catalog.OID) any {
		if role := cat.Role(oid); role != nil {
			return role.Name
		}
		return nil
	}
	failed := s.Failure.Attempts > 0
	row := systable.Row{
		"name": s.name, "owner": roleName(s.Owner), "state": string(s.stateAt(time.Now())), "began": s.Began, "deadline": s.Deadline,
		"step": s.Steps, "role": roleName(s.Role), "attempts": s.Failure.Attempts, "next_attempt": systable.When(failed, s.Due),
		"sqlstate": systable.When(failed, s.Failure.Code), "error": systable.When(failed && ownsStep, s.Failure.Message),
	}
	if !ownsStep {
		return row, nil
	}
	undo, err := st.last(s)
	if err != nil {
		return nil, err
	}
	row["compensation"] = undo.SQL
	return row, nil
}
