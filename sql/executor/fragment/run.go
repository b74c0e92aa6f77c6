package fragment

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/hashagg"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/delegate"
)

// Limits on one piece of a scan. It ends early, and the next piece goes on from there, once its
// groups take maxGroupBytes or it has run for pieceTime. Past memoryLimit or timeLimit it fails.
const (
	maxGroupBytes = 320 << 10
	pieceTime     = timeLimit / 4
	memoryLimit   = 16 << 20
	timeLimit     = time.Second
)

// Runner returns the function that runs a piece of a scan that another node has sent.
func Runner(registry *function.Registry) func(store *storage.Frozen, task []byte) ([]byte, error) {
	return func(store *storage.Frozen, task []byte) (result []byte, err error) {
		defer pgerr.OnPanic(func(p *pgerr.Panic) { err = errors.New(p.Error()) })
		return delegate.Run(store, task, func(encoded []byte) (delegate.PushdownFilter, error) { return compile(registry, encoded) })
	}
}

// sessionlessEnv is the environment of a fragment's functions. It fails any function that asks for the session's state.
type sessionlessEnv struct {
	memory   quota.Account
	deadline time.Time
}

var errSession = errors.New("a function needs the session")

func (*sessionlessEnv) Style() *types.Style        { panic(errSession) }
func (*sessionlessEnv) TransactionTime() time.Time { panic(errSession) }
func (*sessionlessEnv) StatementTime() time.Time   { panic(errSession) }
func (s *sessionlessEnv) Memory() *quota.Account   { return &s.memory }

func (s *sessionlessEnv) Interrupted() error {
	if time.Now().After(s.deadline) {
		return context.DeadlineExceeded
	}
	return nil
}

// runner is a compiled Fragment, which txn feeds with the rows of one piece.
type runner struct {
	decoder *table.Decoder
	filter  eval.Test
	start   time.Time

	// group is nil unless the fragment aggregates.
	group  *eval.List
	groups hashagg.Table
	key    []byte
}

func compile(registry *function.Registry, encoded []byte) (*runner, error) {
	var f Fragment
	if err := proto.Unmarshal(encoded, &f); err != nil {
		return nil, err
	}
	conditions, err := decodeExprs(registry, f.Filter)
	if err != nil {
		return nil, err
	}
	r := &runner{start: time.Now()}
	env := newSessionlessEnv(r.start.Add(timeLimit))
	compiler := &eval.Compiler{Env: env, Slots: make([]types.Value, f.Slots)}
	r.decoder = table.NewDecoder(decodeTable(&f), f.NeededColumns, compiler.Slots)
	r.filter = compiler.Test(plan.Conjunction(conditions))
	if f.Aggregation == nil {
		return r, nil
	}
	keys, err := decodeExprs(registry, f.Aggregation.Group)
	if err != nil {
		return nil, err
	}
	r.group = compiler.List(keys)
	r.groups.Memory = env.Memory()
	for _, encodedCall := range f.Aggregation.Calls {
		call, err := decodeCall(registry, encodedCall)
		if err != nil {
			return nil, err
		}
		r.groups.Calls = append(r.groups.Calls, hashagg.CompileCall(compiler, call))
	}
	return r, nil
}

func newSessionlessEnv(deadline time.Time) *sessionlessEnv {
	refuse := func(bool, int64) error { return errors.New("the fragment takes too much memory") }
	pool := &quota.Pool{Free: memoryLimit, Refusal: refuse}
	return &sessionlessEnv{memory: quota.Account{Pool: pool, Limit: memoryLimit}, deadline: deadline}
}

// Keeps reports whether a row must be sent. A row that is aggregated here is not.
func (r *runner) Keeps(row []byte) (bool, error) {
	r.decoder.Columns(row)
	if ok, err := r.filter(); !ok || err != nil || r.group == nil {
		return ok, err
	}
	values, _, err := r.group.Get()
	if err != nil {
		return false, err
	}
	// The values themselves serve as the key. So equal values that are stored
	// differently, such as 1.0 and 1.00, make two groups, which the receiver merges.
	r.key = r.key[:0]
	for _, v := range values {
		r.key = types.AppendValue(r.key, v)
	}
	group, found := r.groups.Find(r.key)
	if !found {
		group = r.groups.Insert(r.key, hashagg.Group{Values: r.key})
	}
	return false, r.groups.Accumulate(group)
}

// Full reports that the piece should end.
func (r *runner) Full() bool {
	return r.groups.Bytes() > maxGroupBytes || time.Since(r.start) > pieceTime
}

// Summary returns the partial aggregates, which stand in for the rows that were not sent.
func (r *runner) Summary() ([]byte, error) { return encodePartials(&r.groups) }
