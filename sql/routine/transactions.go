package routine

import (
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
)

// A procedure or a DO block may end the transaction if nothing but CALL and DO statements lies
// between it and a client that is outside any transaction block. Any other statement
// that waits for it has a snapshot and locks of that transaction.

// mayEndTransaction reports whether a call that is about to begin will be allowed to commit.
func (r *Runner) mayEndTransaction(c *compiled) bool {
	routine := c.routine
	if !routine.IsProcedure && routine.OID != 0 || routine.SecurityDefiner || len(routine.Settings) > 0 ||
		routine.Language == catalog.LanguageSQL {
		return false
	}
	if len(r.frames) == 0 {
		return !r.session.InTransactionBlock()
	}
	caller := r.frames[len(r.frames)-1]
	return caller.ownsTransaction && caller.calling
}

func (f *frame) endTransaction(s *plpgsql.EndTransaction) error {
	switch {
	case !f.ownsTransaction:
		return pgerr.New(pgerr.InvalidTransactionTermination, "invalid transaction termination")
	case f.writingLoops > 0:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"cannot perform transaction commands inside a cursor loop that is not read-only")
	}
	return f.session.EndTransaction(s.Commit, s.Chain)
}

// runBuffered is runSource for a loop whose body may end the transaction. The query is over before the body sees its first row.
func (f *frame) runBuffered(source plpgsql.Source, into *sink) error {
	rows, visit := f.conn.NewRowBuffer(), into.row
	defer rows.Close()
	into.row = rows.Append
	into.runsCode = false
	if err := f.runSource(source, into); err != nil {
		return err
	}
	if into.tag.Command != "SELECT" {
		f.writingLoops++
		defer func() { f.writingLoops-- }()
	}
	return rows.EachRow(visit)
}
