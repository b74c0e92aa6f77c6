// Package routine runs stored code: functions and procedures in SQL and PL/pgSQL, and DO blocks.
//
// Each session has a [Runner]. It parses a routine once, and keeps an instance of it for each list of argument
// types, which holds the variables' types and the plans of its queries. A call has a frame, which holds the
// variables' values. The frame's methods interpret the statements.
package routine

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// Session is what stored code needs of the session that it runs in.
type Session interface {
	executor.Session
	// Subtransaction undoes what run has done if it fails.
	Subtransaction(run func() error) error
	// ApplyRoutineSettings puts a routine's SET clauses in force and, unless it is zero, a role that the routine cannot leave.
	ApplyRoutineSettings(r *catalog.Routine, role catalog.OID) (restore func(), err error)
	// CommandColumns and RunCommand are for a statement that acts on the session, such as SET or FETCH.
	CommandColumns(*pg.Node) (columns []executor.Column, returnsRows bool)
	RunCommand(node *pg.Node, emit function.Emit) (executor.Tag, error)
	OpenCursor(Cursor) error
	HasCursor(name string) bool
	Show(setting string) (string, error)
}

// Cursor is a cursor that is to be opened.
type Cursor struct {
	Name, Text string
	Plan       *executor.Statement
	Start      func() (*executor.Run, error)
	Scrollable bool
	// OfLoop says that it is a FOR loop's, and outlives the transactions that the loop's body ends.
	OfLoop bool
}

// Runner runs one session's stored code.
type Runner struct {
	session Session
	conn    *executor.Conn

	// routines holds those that were called lately, and memory accounts for them.
	routines map[catalog.OID]*compiled
	memory   quota.Claim
	casts    map[castKey]*cast
	castsOf  *catalog.Registry

	// frames holds the calls that are open, the innermost last.
	frames []*frame
	// cursors counts the names that were made up for cursors.
	cursors int
}

// NewRunner returns a runner for a session that has its executor.
func NewRunner(session Session) *Runner { return &Runner{session: session, conn: session.Executor()} }

// compiled is a parsed routine.
type compiled struct {
	routine *catalog.Routine
	program *plpgsql.Program
	// sqlBody is the body of a routine in SQL, whose program has only its parameters.
	sqlBody []*plpgsql.Query
	// instances are good for as long as the catalog is snapshot.
	instances []*instance
	snapshot  *catalog.Snapshot
}

// Limits on what a session keeps.
const (
	maxCompiledBytes = 32 << 20
	maxInstances     = 64
)

// RequireExecute refuses unless the calling role may call a routine.
func (r *Runner) RequireExecute(routine *catalog.Routine) error {
	cat := r.conn.Catalog()
	caller := cat.User
	if role := r.conn.CallingRole(); role != caller.OID {
		caller = cat.Authority(role, cat.Database)
	}
	return caller.Require(acl.Execute, routine)
}

// Call runs a routine. One that returns a set emits its rows, and any other returns its value.
func (r *Runner) Call(routine *catalog.Routine, call *function.Call, args []types.Value, emit function.Emit) (types.Value, error) {
	if err := r.RequireExecute(routine); err != nil {
		return types.Null, err
	}
	if routine.Result == types.Trigger.OID {
		return types.Null, pgerr.New(pgerr.FeatureNotSupported, "trigger functions can only be called as triggers")
	}
	c, err := r.compile(routine)
	if err != nil {
		return types.Null, err
	}
	in := inputs{argTypes: call.ArgTypes}
	// PostgreSQL fixes the collations in a body of the standard's form when it is created.
	if call.Collation.IsDetermined() && routine.BodyForm == "" {
		in.collation = call.Collation
	}
	if !routine.ReturnsSet {
		return r.run(c, in, args, nil)
	}
	// The rows wait until the call has ended. A cursor may stop reading them at any point,
	// and the routine's settings and subtransactions must not be in force then.
	rows := r.conn.NewRowBuffer()
	defer rows.Close()
	if _, err := r.run(c, in, args, rows); err != nil {
		return types.Null, err
	}
	return types.Null, rows.EachRow(emit)
}

// Do runs an anonymous block.
func (r *Runner) Do(body string) error {
	var memory quota.Claim
	defer memory.Release()
	if err := memory.Resize(r.session.Memory(), parser.Footprint(body)); err != nil {
		return err
	}
	c, err := parse(&catalog.Routine{
		Header: catalog.Header{Name: "inline_code_block"},
		Result: types.Void.OID, Language: catalog.LanguagePLpgSQL, Body: body, Volatility: "volatile",
	})
	if err != nil {
		return err
	}
	_, err = r.run(c, inputs{}, nil, nil)
	return err
}

// Check parses a routine's body and, unless its types depend on the call, resolves what can be before it runs.
func (r *Runner) Check(routine *catalog.Routine) error {
	c, err := parse(routine)
	if err != nil {
		return err
	}
	if err := r.checkShadowing(c.program); err != nil {
		return err
	}
	var argTypes []*types.Type
	for _, p := range routine.Arguments() {
		argTypes = append(argTypes, r.conn.TypeByOID(p.Type))
	}
	if slices.ContainsFunc(argTypes, function.IsPolymorphic) {
		return nil
	}
	_, err = r.withFrame(c, inputs{argTypes: argTypes}, func(f *frame) (types.Value, error) { return types.Null, f.checkSQL() })
	return err
}

// compile returns the parsed routine, from the cache if it is there.
func (r *Runner) compile(routine *catalog.Routine) (*compiled, error) {
	if c := r.routines[routine.OID]; c != nil && c.routine == routine {
		return c, nil
	}
	bytes := parser.Footprint(routine.Body)
	if r.routines == nil || r.memory.Bytes()+bytes > maxCompiledBytes {
		r.routines = map[catalog.OID]*compiled{}
		r.memory.Release()
	}
	if err := r.memory.Resize(r.session.Memory(), r.memory.Bytes()+bytes); err != nil {
		return nil, err
	}
	c, err := parse(routine)
	if err == nil {
		r.routines[routine.OID] = c
	}
	return c, err
}

func parse(routine *catalog.Routine) (*compiled, error) {
	if routine.Language == catalog.LanguageSQL {
		return parseSQL(routine)
	}
	program, err := plpgsql.Parse(routine.Body, signatureOf(routine))
	return &compiled{routine: routine, program: program}, err
}

// run makes one call. A set's rows go to rows.
func (r *Runner) run(c *compiled, in inputs, args []types.Value, rows *executor.RowBuffer) (types.Value, error) {
	return r.withFrame(c, in, func(f *frame) (types.Value, error) {
		f.rows = rows
		f.setArguments(args)
		if c.routine.Language == catalog.LanguageSQL {
			return f.runSQL()
		}
		return f.runPLpgSQL()
	})
}

// withFrame calls body with a new frame, under the routine's settings and within the calling statement.
func (r *Runner) withFrame(c *compiled, in inputs, body func(*frame) (types.Value, error)) (types.Value, error) {
	if err := r.session.Interrupted(); err != nil {
		return types.Null, err
	}
	ownsTransaction := r.mayEndTransaction(c)
	if role := r.roleFor(c.routine); role != 0 || len(c.routine.Settings) > 0 {
		restore, err := r.session.ApplyRoutineSettings(c.routine, role)
		if err != nil {
			return types.Null, err
		}
		defer restore()
	}
	if err := r.conn.Enter(!c.routine.IsVolatile(), c.program.Depth); err != nil {
		return types.Null, err
	}
	defer r.conn.Leave()
	inst, err := r.instanceOf(c, in)
	if err != nil {
		return types.Null, err
	}
	f := r.push(inst)
	f.ownsTransaction = ownsTransaction
	defer r.pop()
	v, err := body(f)
	return v, r.withContext(err)
}

// roleFor returns the role that a call must be confined to, or zero if it runs as the user.
func (r *Runner) roleFor(routine *catalog.Routine) catalog.OID {
	if routine.SecurityDefiner {
		return routine.Owner
	}
	if role := r.conn.CallingRole(); role != r.session.Settings().User {
		return role
	}
	return 0
}

func (r *Runner) push(inst *instance) *frame {
	f := &frame{Runner: r, instance: inst, values: make([]types.Value, len(inst.variables))}
	r.frames = append(r.frames, f)
	return f
}

func (r *Runner) pop() {
	last := len(r.frames) - 1
	r.frames[last].held.Release()
	r.frames[last] = nil
	r.frames = r.frames[:last]
}
