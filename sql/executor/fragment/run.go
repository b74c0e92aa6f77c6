package fragment

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn/delegate"
)

const (
	// groupBytes is about the most that the groups of one run take.
	groupBytes    = 256 << 10
	groupOverhead = 64
	// memoryBytes bounds what its functions take, and timeLimit their time.
	memoryBytes = 16 << 20
	timeLimit   = time.Second
)

// Runner returns the function that runs a piece of a scan that another node has sent.
func Runner(registry *function.Registry) func(store *storage.Frozen, task []byte) ([]byte, error) {
	return func(store *storage.Frozen, task []byte) (result []byte, err error) {
		defer pgerr.OnPanic(func(p *pgerr.Panic) { err = errors.New(p.Error()) })
		return delegate.Run(store, task, func(encoded []byte) (delegate.PushdownFilter, error) { return compile(registry, encoded) })
	}
}

// noSession fails any function that would need one.
type noSession struct {
	memory   quota.Account
	deadline time.Time
}

var errSession = errors.New("a function needs the session")

func (*noSession) Style() *types.Style        { panic(errSession) }
func (*noSession) TransactionTime() time.Time { panic(errSession) }
func (*noSession) StatementTime() time.Time   { panic(errSession) }
func (s *noSession) Memory() *quota.Account   { return &s.memory }

func (s *noSession) Interrupted() error {
	if time.Now().After(s.deadline) {
		return context.DeadlineExceeded
	}
	return nil
}

// sieve is a compiled fragment.
type sieve struct {
	decoder *table.Decoder
	filter  eval.Test
	group   *eval.List // nil unless it groups
	calls   []compiledCall

	index  map[string]int
	groups []group
	bytes  int
	key    []byte
	start  time.Time
}

type compiledCall struct {
	*function.Func
	site   *function.Call
	args   *eval.List
	filter eval.Test
}

type group struct {
	key    string
	states []function.Aggregate
}

func compile(registry *function.Registry, encoded []byte) (delegate.PushdownFilter, error) {
	var f fragment
	if err := json.Unmarshal(encoded, &f); err != nil {
		return nil, err
	}
	start := time.Now()
	pool := &quota.Pool{Free: memoryBytes, Refusal: func(bool, int64) error { return errors.New("the fragment takes too much memory") }}
	frame := &eval.Compiler{Env: &noSession{quota.Account{Pool: pool, Limit: memoryBytes}, start.Add(timeLimit)}, Slots: make([]types.Value, f.Slots)}
	t := &plan.Table{Relation: &catalog.Relation{}, First: f.First}
	for _, missing := range f.Missing {
		t.Columns = append(t.Columns, catalog.Column{Missing: missing})
	}
	s := &sieve{decoder: table.NewDecoder(t, f.Needed, frame.Slots), index: map[string]int{}, start: start}
	var failure error
	decode := func(list ...*expr) []*plan.Expr {
		decoded, err := decodeAll(registry, list)
		failure = errors.Join(failure, err)
		return decoded
	}
	s.filter = frame.Test(plan.Conjunction(decode(f.Filter...)))
	if f.Grouping {
		s.group = frame.List(decode(f.Group...))
	}
	for _, c := range f.Calls {
		var conditions []*plan.Expr
		if c.Filter != nil {
			conditions = decode(c.Filter)
		}
		for _, e := range decode(c.Call) {
			s.calls = append(s.calls, compiledCall{e.Func, frame.Site(e), frame.List(e.Args), frame.Test(plan.Conjunction(conditions))})
		}
	}
	return s, failure
}

func (s *sieve) Keeps(row []byte) (bool, error) {
	s.decoder.Columns(row)
	if ok, err := s.filter(); !ok || err != nil || s.group == nil {
		return ok, err
	}
	values, _, err := s.group.Get()
	if err != nil {
		return false, err
	}
	// Equal values that are written differently make two groups, which the arbiter joins.
	s.key = s.key[:0]
	for _, v := range values {
		s.key = types.AppendValue(s.key, v)
	}
	at, known := s.index[string(s.key)]
	if !known {
		g := group{key: string(s.key)}
		for _, c := range s.calls {
			g.states = append(g.states, c.NewAggregate(c.site))
		}
		at, s.index[g.key], s.groups = len(s.groups), len(s.groups), append(s.groups, g)
		s.bytes += len(g.key) + groupOverhead*(1+len(s.calls))
	}
	return false, s.accumulate(s.groups[at].states)
}

func (s *sieve) accumulate(states []function.Aggregate) error {
	for i, c := range s.calls {
		ok, err := c.filter()
		if !ok && err == nil {
			continue
		}
		args, anyNull, argsErr := c.args.Get()
		err = errors.Join(err, argsErr)
		if err == nil && (!anyNull || c.CalledOnNull) {
			var grown int
			grown, err = states[i].Add(args)
			s.bytes += grown
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sieve) Full() bool { return s.bytes > groupBytes || time.Since(s.start) > timeLimit/4 }

func (s *sieve) Summary() (partials []byte, err error) {
	for _, g := range s.groups {
		partials = append(append(partials, partialMark), g.key...)
		for _, state := range g.states {
			rows, v, err := state.(function.Mergeable).Partial()
			if err != nil {
				return nil, err
			}
			partials = types.AppendValue(types.AppendValue(partials, types.NewInt(rows)), v)
		}
	}
	return partials, nil
}

// partialMark starts each partial, so that one without values has a length.
const partialMark = 0

// EachPartial decodes a summary. It fills group, and then has each call's part merged into the states that choose returns.
func EachPartial(summary []byte, group []types.Value, choose func() []function.Aggregate) (grewBytes int, err error) {
	for len(summary) > 0 {
		summary = summary[1:]
		for i := range group {
			group[i], summary = types.DecodeValue(summary)
		}
		for _, state := range choose() {
			var rows, v types.Value
			rows, summary = types.DecodeValue(summary)
			v, summary = types.DecodeValue(summary)
			if rows.Int() == 0 {
				continue
			}
			grown, err := state.(function.Mergeable).Merge(rows.Int(), v)
			grewBytes += grown
			if err != nil {
				return 0, err
			}
		}
	}
	return grewBytes, nil
}
