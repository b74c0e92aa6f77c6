package routine

import (
	"errors"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func (f *frame) runStatement(s statement, into *sink) error {
	memory := f.session.Memory()
	defer memory.EndNested(memory.BeginNested())
	bySession, err := f.admit(s.node)
	if err != nil {
		return err
	}
	if bySession {
		into.describe(f.session.CommandColumns(s.node))
		return f.runToEnd(s.text, into, func(emit function.Emit) (executor.Tag, error) { return f.session.RunCommand(s.node, emit) })
	}
	planned, err := s.prepare()
	if err != nil {
		return inQuery(s.text, err)
	}
	run, err := f.conn.StartNested(planned, s.values)
	if err != nil {
		return f.inStatement(s.text, err)
	}
	defer run.Close()
	into.describe(planned.Columns, planned.ReturnsRows)
	if s.node.GetCallStmt() != nil {
		into.outputArguments = planned.OutputArguments()
	}
	if !run.IsQuery() {
		return f.runToEnd(s.text, into, run.Rows)
	}
	return f.stream(s.text, into, run)
}

// stream gives a query's rows to the sink as they are computed.
func (f *frame) stream(text string, into *sink, run *executor.Run) (err error) {
	var stopped error // by the sink, and so not the statement's own error
	f.running = text
	into.tag, err = run.Rows(func(row []types.Value) error {
		f.running = ""
		stopped = into.row(row)
		f.running = text
		return stopped
	})
	f.running = ""
	switch {
	case errors.Is(stopped, errEnough):
		return nil
	case stopped != nil:
		return stopped
	}
	return f.inStatement(text, err)
}

// runToEnd runs a statement that cannot be suspended.
func (f *frame) runToEnd(text string, into *sink, run func(function.Emit) (executor.Tag, error)) (err error) {
	emit := into.drain
	var rows *executor.RowBuffer
	if into.runsCode {
		rows = f.conn.NewRowBuffer()
		defer rows.Close()
		emit = rows.Append
	}
	f.running = text
	into.tag, err = run(emit)
	f.running = ""
	if err != nil || rows == nil {
		return f.inStatement(text, err)
	}
	return rows.EachRow(into.drain)
}

// admit refuses a statement that stored code may not run, and reports whether the session runs it.
func (f *frame) admit(node *pg.Node) (bySession bool, err error) {
	switch n := node.Node.(type) {
	case *pg.Node_TransactionStmt:
		return false, pgerr.Unsupported("transaction control as an SQL statement of stored code")
	case *pg.Node_CopyStmt:
		if n.CopyStmt.Filename == "" {
			return false, pgerr.New(pgerr.FeatureNotSupported, "cannot COPY to/from client in stored code")
		}
	case *pg.Node_PrepareStmt, *pg.Node_ExecuteStmt, *pg.Node_DeallocateStmt, *pg.Node_DeclareCursorStmt, *pg.Node_DiscardStmt:
		return false, pgerr.Unsupported("%s in stored code", parser.FeatureName(node))
	case *pg.Node_VariableSetStmt, *pg.Node_VariableShowStmt, *pg.Node_FetchStmt, *pg.Node_ClosePortalStmt,
		*pg.Node_ListenStmt, *pg.Node_UnlistenStmt, *pg.Node_NotifyStmt:
		bySession = true
	}
	if f.routine.IsVolatile() || executor.IsPlanned(node) { // the executor refuses a plan that writes
		return bySession, nil
	}
	return bySession, f.conn.RefuseInReadOnlyCode(commandName(node))
}

func commandName(node *pg.Node) string {
	switch {
	case node.GetVariableSetStmt() != nil:
		return "SET"
	case node.GetVariableShowStmt() != nil:
		return "SHOW"
	}
	return executor.CommandName(node)
}
