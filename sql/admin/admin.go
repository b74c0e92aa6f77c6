// Package admin has the SQL functions and views that show or act on sessions, transactions and
// the server: pg_stat_activity, pg_locks, advisory locks, txdb_backup, leases and their like.
//
// [Session] declares all that they may ask of their caller.
package admin

import (
	"cmp"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/systable"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// Register adds the functions and views.
func Register(r *catalog.Registry) {
	reg := registrar{r}
	registerAdvisoryLocks(reg)
	registerBackends(reg)
	registerBackup(reg)
	registerCluster(reg)
	registerDatabaseStats(reg)
	registerLeases(reg)
	registerLockViews(reg)
	registerNotifications(reg)
	registerPreparedTransactions(reg)
	registerSessionInfo(reg)
	registerSettings(reg)
	registerSleep(reg)
	registerSlotViews(reg)
	registerSlots(reg)
	registerStatements(reg)
	registerTransactions(reg)
}

// caller is the session that calls a function or reads a view.
type caller struct{ Session }

func callerOf(env function.Env) (caller, error) {
	session, err := function.Require[Session](env)
	if err != nil {
		return caller{}, err
	}
	return caller{session}, session.Executor().RequireLeader()
}

func (c caller) engine() *executor.Engine { return c.Server().Engine() }
func (c caller) db() *txn.DB              { return c.engine().DB() }
func (c caller) user() catalog.Authority  { return c.Executor().Catalog().User }

// requireSuperuser refuses the named function to other roles.
func (c caller) requireSuperuser(name string) error {
	if c.user().Super {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, "permission denied for function %s", name)
}

// roleName is NULL for a role that was dropped.
func (c caller) roleName(oid catalog.OID) any {
	if role := c.Executor().Catalog().Role(oid); role != nil {
		return role.Name
	}
	return nil
}

type (
	row = systable.Row
	// scalarFunc is the body of a scalar function.
	scalarFunc func(c caller, args []types.Value) (types.Value, error)
	// viewFunc computes the rows of a view. Once the reader has failed or has enough, add ignores the rest.
	viewFunc func(c caller, add func(row)) error
)

// void is the result of a function that returns nothing.
var void = types.NewString("")

func when(condition bool, cell any) any { return systable.When(condition, cell) }

// nullIfZero returns cell, or NULL in place of zero or an empty string.
func nullIfZero[T comparable](cell T) any {
	var zero T
	return when(cell != zero, cell)
}

func textOrEmpty(v types.Value) string {
	if v.IsNull() {
		return ""
	}
	return v.Str()
}

// registrar adds functions and views to a registry.
type registrar struct{ *catalog.Registry }

// scalar adds a function that is volatile unless its signature says otherwise.
func (reg registrar) scalar(signatures string, body scalarFunc) {
	reg.anywhere(signatures, func(c caller, args []types.Value) (types.Value, error) {
		if err := c.Executor().RequireLeader(); err != nil {
			return types.Null, err
		}
		return body(c, args)
	})
}

// anywhere is scalar for a function that needs only the session's settings and pid, and so can run on a cluster's reader.
func (reg registrar) anywhere(signatures string, body scalarFunc) {
	eval := func(site *function.Call, args []types.Value) (types.Value, error) {
		session, err := function.Require[Session](site.Env)
		if err != nil {
			return types.Null, err
		}
		return body(caller{session}, args)
	}
	reg.Declare(signatures, function.Func{Volatility: function.Volatile, Eval: eval})
}

// action is scalar for a function whose change no rollback undoes.
func (reg registrar) action(signatures string, body scalarFunc) {
	reg.scalar(signatures, func(c caller, args []types.Value) (types.Value, error) {
		if err := c.BeforeChange(); err != nil {
			return types.Null, err
		}
		return body(c, args)
	})
}

// set is scalar for a set-returning function.
func (reg registrar) set(signature string, body func(c caller, args []types.Value, emit function.Emit) error, columns ...types.Field) {
	rows := func(site *function.Call, args []types.Value, emit function.Emit) error {
		c, err := callerOf(site.Env)
		if err != nil {
			return err
		}
		return body(c, args, emit)
	}
	reg.Declare(signature, function.Func{Volatility: function.Volatile, Columns: columns, Rows: rows})
}

// columns parses a list of name:type. A cell that a row leaves out is NULL.
func (reg registrar) columns(list string) *systable.Columns {
	return systable.ParseNullColumns(reg.Registry.Registry, list)
}

// view adds a view that every role may read.
func (reg registrar) view(name, columnList string, rows viewFunc) {
	reg.table(catalog.SystemTable{Name: name, View: true}, columnList, rows)
}

func (reg registrar) table(table catalog.SystemTable, columnList string, compute viewFunc) {
	columns := reg.columns(columnList)
	table.Columns = columns.Fields
	table.Rows = func(scan catalog.SystemScan, emit func(...types.Value) error) error {
		c, err := callerOf(scan.Env)
		if err != nil {
			return err
		}
		var emitErr error
		err = compute(c, func(r row) {
			if emitErr == nil {
				emitErr = emit(columns.Values(r)...)
			}
		})
		return cmp.Or(err, emitErr)
	}
	reg.AddTable(table)
}
