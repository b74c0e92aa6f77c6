package saga

import (
	"slices"
	"time"

	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/txn"
)

const (
	maxNameBytes = 200
	maxSteps     = 10_000
	maxDuration  = 366 * 24 * time.Hour
)

// Session is what the functions may ask of their caller.
type Session interface {
	admin.Session
	// Callers returns the roles that have called the SECURITY DEFINER routines which are running.
	Callers() []catalog.OID
}

// Register adds the functions and the view.
func Register(r *catalog.Registry) {
	declare(r, "txdb_saga_begin", begin, "name text, deadline interval")
	declare(r, "txdb_saga_step", step, "name text, compensation text", "text, text, any...")
	declare(r, "txdb_saga_finish", finish, "name text")
	declare(r, "txdb_saga_abort", abort, "name text")
	declare(r, "txdb_saga_skip", skip, "name text, step int4")
	registerView(r)
}

// call is one call of a function. It acts as a statement of its own, at the transaction's level.
type call struct {
	Session
	store
	name     string
	args     []types.Value
	argTypes []*types.Type
}

// declare adds a function that is not strict, since a NULL must not let a step commit without its compensation.
func declare(r *catalog.Registry, name string, body func(call) error, paramLists ...string) {
	eval := func(site *function.Call, args []types.Value) (types.Value, error) {
		session, err := function.Require[Session](site.Env)
		if err != nil {
			return types.Null, err
		}
		if err := session.Executor().RequireLeader(); err != nil {
			return types.Null, err
		}
		switch {
		case session.Txn().Options().ReadOnly:
			return types.Null, pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute %s() in a read-only transaction", name)
		case slices.ContainsFunc(args[:min(len(args), 2)], types.Value.IsNull):
			return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "null argument to %s() is not allowed", name)
		}
		return types.NewString(""), writing(session, func(st store) error {
			return body(call{session, st, args[0].Clone().Str(), args, site.ArgTypes})
		})
	}
	for _, params := range paramLists {
		r.Declare(name+"("+params+") void nullable", function.Func{Volatility: function.Volatile, Eval: eval})
	}
}

// writing runs work on the sagas of the session's database. Its table lock keeps DROP DATABASE
// waiting for a prepared transaction, and tells the launcher that a saga may yet be committed.
func writing(session admin.Session, work func(store) error) error {
	t, database := session.Txn(), session.Executor().DatabaseOID()
	if err := t.LockTable(database, txn.RowExclusive, txn.Wait); err != nil {
		return err
	}
	view, err := t.Statement()
	if err != nil {
		return err
	}
	defer view.Close()
	return work(store{t, view, database})
}

// wakeLauncher has it look for work once the transaction has ended.
func (c call) wakeLauncher() {
	server, job := c.Server(), launcherJob(c.database)
	c.Executor().OnEnd(func() { server.Launch(job) })
}

func (c call) user() catalog.Authority { return c.Executor().Catalog().User }

func (c call) owns(s *saga) bool { return c.user().Has(s.Owner) }

// worksFor also admits a SECURITY DEFINER routine that the saga's owner has called, directly or through others.
func (c call) worksFor(s *saga) bool {
	cat := c.Executor().Catalog()
	owns := func(role catalog.OID) bool { return cat.Authority(role, cat.Database).Has(s.Owner) }
	return c.owns(s) || !c.Executor().Restricted() && slices.ContainsFunc(c.Callers(), owns)
}

// lockNamed locks the saga that the call names. It asks for permission first, so that a role
// without it cannot block others, and again of the version that it has locked.
func (c call) lockNamed(permitted func(*saga) bool) (*saga, error) {
	check := func(s *saga, err error) (*saga, error) {
		switch {
		case err != nil:
			return nil, err
		case s == nil:
			return nil, pgerr.New(pgerr.UndefinedObject, `saga "%s" does not exist`, c.name)
		case !permitted(s):
			return nil, pgerr.New(pgerr.InsufficientPrivilege, `permission denied for saga "%s"`, c.name)
		}
		return s, nil
	}
	s, err := check(c.find(c.name))
	if err != nil {
		return nil, err
	}
	return check(c.lock(s, txn.Wait))
}

// lockRunning reads the clock under the lock. A transaction that gets that in time wins, however late it commits.
func (c call) lockRunning(permitted func(*saga) bool) (*saga, error) {
	s, err := c.lockNamed(permitted)
	if err != nil {
		return nil, err
	}
	switch s.stateAt(time.Now()) {
	case aborted:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `saga "%s" has been aborted`, c.name)
	case expired:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `saga "%s" has missed its deadline`, c.name)
	}
	return s, nil
}

func begin(c call) error {
	duration := datetime.Duration(c.args[1].Interval().Seconds())
	switch {
	case c.name == "" || len(c.name) > maxNameBytes:
		return pgerr.New(pgerr.InvalidParameterValue, "a saga's name must have from 1 to %d bytes", maxNameBytes)
	case duration <= 0 || duration > maxDuration:
		return pgerr.New(pgerr.InvalidParameterValue, "a saga's deadline must be in the future, and at most a year away")
	}
	now := time.Now()
	deadline := now.Add(duration)
	duplicate, err := c.insert(&saga{name: c.name, Owner: c.user().OID, State: running, Began: now, Deadline: deadline, Due: deadline})
	if duplicate {
		return pgerr.New(pgerr.DuplicateObject, `saga "%s" already exists`, c.name)
	}
	c.wakeLauncher()
	return err
}

func step(c call) error {
	undo, err := record(c, c.args[1].Clone().Str(), c.args[2:], c.argTypes[2:])
	if err != nil {
		return err
	}
	s, err := c.lockRunning(c.worksFor)
	if err != nil {
		return err
	}
	if s.Steps == maxSteps {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a saga can have at most %d steps", maxSteps)
	}
	return c.push(s, undo)
}

func finish(c call) error {
	s, err := c.lockRunning(c.owns)
	if err != nil {
		return err
	}
	return c.remove(s)
}

// abort, for a saga that is being undone already, ends the pause after a failure.
func abort(c call) error {
	s, err := c.lockNamed(c.owns)
	if err != nil {
		return err
	}
	s.Due = time.Now()
	s.State = s.stateAt(s.Due)
	if s.State == running {
		s.State = aborted
	}
	c.wakeLauncher()
	return c.save(s)
}

// skip gives up a compensation that has failed. That is not for the saga's owner to decide, but for the role that recorded it.
func skip(c call) error {
	s, err := c.lockNamed(func(s *saga) bool { return c.user().Has(s.Role) })
	if err != nil {
		return err
	}
	if number := c.args[1].Int(); s.Failure.Attempts == 0 || number != int64(s.Steps) {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `saga "%s" is not held up by a failure at step %d`, c.name, number)
	}
	c.wakeLauncher()
	return c.pop(s)
}
