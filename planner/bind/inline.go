package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Limits on inlining: the text of one body, and the calls of one statement, which may double at each level.
const (
	maxInlinedBytes = 8 << 10
	maxInlinedCalls = 1000
)

// inlining is what a binder knows of the functions that it puts in place of their calls.
type inlining struct {
	open  []catalog.OID
	calls int
}

// inline returns the body of a simple function in SQL in place of its call, or else the call.
// The optimizer can then fold it, and match it with indexes.
func (b *binder) inline(call *plan.Expr) *plan.Expr {
	r := b.Catalog.Routine(call.Func.OID)
	if r == nil || !b.mayInline(r, call) {
		return call
	}
	b.inlining.calls++
	body, err := b.bindInlined(r, call)
	// The body's own errors are for the call to raise, if it is ever made.
	if err != nil || body == nil || volatilityOf(body) > call.Func.Volatility || r.Strict && !isStrictIn(body, len(call.Args)) {
		return call
	}
	inlined := b.withArguments(body, call.Args).Copy()
	inlined.Location = call.Location
	return inlined
}

func (b *binder) mayInline(r *catalog.Routine, call *plan.Expr) bool {
	switch {
	case b.recording != nil || b.trace != nil || b.exempt: // a definition keeps the call, and a table's runs for any role
		return false
	case r.Language != catalog.LanguageSQL || r.IsProcedure || r.SecurityDefiner || len(r.Settings) > 0:
		return false
	case b.Catalog.IsIndexed(r.OID): // the call must stay, to match the index
		return false
	case call.Input != nil: // its parameters would need that collation
		return false
	case call.Type.IsRow() || call.Type == types.Void || slices.ContainsFunc(call.Args, hasUnknownFields):
		return false
	}
	return len(r.Body) <= maxInlinedBytes && b.inlining.calls < maxInlinedCalls && !slices.Contains(b.inlining.open, r.OID) &&
		b.Catalog.User.May(acl.Execute, r)
}

func hasUnknownFields(e *plan.Expr) bool { return holdsRecords(e.Type) }

// bindInlined binds a routine's body, in which input i is parameter i. It returns nil if that is more than an expression.
func (b *binder) bindInlined(r *catalog.Routine, call *plan.Expr) (_ *plan.Expr, err error) {
	defer pgerr.Catch(&err)
	inputs := routineInputs{routine: r, types: typesOf(call.Args)}
	var tree *pg.Node
	if len(r.Statements) == 1 {
		inputs.definition = r.Statements[0]
		tree = pgerr.Must(inputs.definition.Statement())
	} else if parsed := pgerr.Must(parser.Parse(r.Body)); len(parsed) == 1 {
		tree = parsed[0].Stmt
	}
	target := LoneTarget(tree)
	if target == nil {
		return nil, nil
	}
	inner := newBinder(Context{Catalog: b.Catalog.WithAllCasts(), Env: b.Env, Literals: b.Literals, Variables: inputs})
	inner.columns = b.columns
	inner.depth = b.depth
	inner.inlining = inlining{append(slices.Clip(b.inlining.open), r.OID), b.inlining.calls}
	defer func() {
		b.inlining.calls = inner.inlining.calls
		b.statement.Depth = max(b.statement.Depth, inner.statement.Depth)
	}()
	inner.enterBody()
	body := inner.resolveUnknown(inner.expr(&scope{clause: clause{name: "an inlined function"}}, target))
	return inner.tryCoerce(body, call.Type, function.Assignment), nil
}

// LoneTarget returns the expression of a SELECT that has nothing else, or nil.
func LoneTarget(node *pg.Node) *pg.Node {
	n := node.GetSelectStmt()
	if len(n.GetTargetList()) != 1 {
		return nil
	}
	lists := slices.Concat(n.FromClause, n.DistinctClause, n.GroupClause, n.SortClause, n.LockingClause, n.WindowClause)
	if len(lists) > 0 || n.WhereClause != nil || n.HavingClause != nil || n.LimitCount != nil || n.LimitOffset != nil ||
		n.WithClause != nil || n.IntoClause != nil {
		return nil
	}
	target := n.TargetList[0].GetResTarget().Val
	for _, names := range [][]*pg.Node{target.GetColumnRef().GetFields(), target.GetAIndirection().GetIndirection()} {
		if len(names) > 0 && endsInStar(names) {
			return nil
		}
	}
	return target
}

func volatilityOf(e *plan.Expr) (volatility function.Volatility) {
	if e.Func != nil {
		volatility = e.Func.VolatilityFor(typesOf(e.Args))
	}
	for _, arg := range e.Args {
		volatility = max(volatility, volatilityOf(arg))
	}
	return volatility
}

// countParams adds to uses how often e reads each parameter.
func countParams(e *plan.Expr, uses []int) []int {
	if e.Op == plan.Param {
		uses[e.Index]++
	}
	for _, arg := range e.Args {
		countParams(arg, uses)
	}
	return uses
}

// isStrictIn reports whether e is certainly NULL if any of so many parameters is.
func isStrictIn(e *plan.Expr, params int) bool {
	lenient := e.Find(func(e *plan.Expr) bool {
		if e.Op == plan.Call {
			return e.Func.CalledOnNull
		}
		return !slices.Contains([]plan.Op{plan.Const, plan.Param, plan.Relabel, plan.FitTypmod, plan.Not, plan.Field}, e.Op)
	})
	return lenient == nil && !slices.Contains(countParams(e, make([]int, params)), 0)
}

// withArguments puts the arguments of a call in place of its body's parameters. One that is read twice is computed once.
func (b *binder) withArguments(body *plan.Expr, args []*plan.Expr) *plan.Expr {
	var repeated []*plan.Expr
	uses := countParams(body, make([]int, len(args)))
	for i, arg := range args {
		if uses[i] > 1 {
			repeated = append(repeated, arg)
		}
	}
	return b.evaluateEachOnce(repeated, nil, func(standIns []*plan.Expr) *plan.Expr {
		actual := slices.Clone(args)
		for i := range actual {
			if uses[i] > 1 {
				actual[i], standIns = standIns[0], standIns[1:]
			}
		}
		return replaceParams(body, actual)
	})
}

func replaceParams(e *plan.Expr, with []*plan.Expr) *plan.Expr {
	if e.Op == plan.Param {
		return with[e.Index]
	}
	return e.MapArgs(func(arg *plan.Expr) *plan.Expr { return replaceParams(arg, with) })
}
