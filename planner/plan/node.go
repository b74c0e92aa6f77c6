package plan

import (
	"slices"

	"github.com/txdb/txdb/sql/types"
)

// Node is a step that produces rows. The optimizer returns nodes of the same
// types as the binder, with their choices and estimates filled in.
type Node interface{ Props() *Properties }

// Properties is what every node has.
type Properties struct {
	// Rows and Cost estimate one run. Cost is counted in rows scanned.
	Rows, Cost float64
	// Startup is the part of Cost that comes before the first row.
	Startup float64
	// Conceals says that the rows of the nodes below this one may be hidden from the user, and so must their number be.
	Conceals bool

	derived *derived
}

// Props returns the properties of the node that embeds them.
func (p *Properties) Props() *Properties { return p }

// Values produces literal rows. With one row and no columns it is a query's missing FROM.
type Values struct {
	Properties
	Cols   []Col
	Tuples [][]*Expr
	// Constants, if set, has a place for each item of each tuple, and holds the values of those that are nil.
	// Only the rows of a long INSERT have any. They may share their tuples.
	Constants []types.Value
}

// Repeats reports whether tuple i has the very expressions of the one before, so that only their Constants differ.
func (n *Values) Repeats(i int) bool {
	return n.Constants != nil && i > 0 && slices.Equal(n.Tuples[i], n.Tuples[i-1])
}

// Feed produces the rows that the statement's caller supplies, as COPY does.
type Feed struct {
	Properties
	Cols []Col
}

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Properties
	Input     Node
	Condition *Expr
	// Verifies says that Condition was already tested below, as a tentative condition.
	// The filter tests it again only after some tentative condition has raised an error.
	Verifies bool
}

// Assignment computes a column.
type Assignment struct {
	Col  Col
	Expr *Expr
}

// Project adds computed columns to its input's.
type Project struct {
	Properties
	Input   Node
	Compute []Assignment
}

// SetCall is a function call whose rows go to Cols. A scalar expression gives one row.
type SetCall struct {
	Expr *Expr
	Cols []Col
}

// ProjectSet runs its calls side by side for each input row, padding the shorter with NULL.
type ProjectSet struct {
	Properties
	Input      Node
	Calls      []SetCall
	Ordinality Col
}

// JoinKind is the kind of a join. The binder turns a right join into a left join. The optimizer
// may turn one back, so as to hash the side whose rows are all kept.
type JoinKind uint8

// The kinds of join.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	FullJoin
	RightJoin
)

// Join runs Right for each row of Left. With a Lookup on the right it is a hash join.
type Join struct {
	Properties
	Kind        JoinKind
	Left, Right Node
	On          *Expr
	// A side that an outer join may replace by NULLs has a marker: a column that
	// is true in the side's own rows. It is computed only if Statement.Markers lists it.
	LeftMarker, RightMarker Col
}

// FollowsLeft reports whether each row of the join comes from a row of Left, in its order.
func (j *Join) FollowsLeft() bool { return j.Kind == InnerJoin || j.Kind == LeftJoin }

// Lookup is a hash table: it stores its input's rows by Keys, and each run produces those whose
// keys equal Probes. It reads its input again only when a free column of the input has changed,
// so it serves joins and correlated subqueries alike. With no Keys it just stores the rows.
type Lookup struct {
	Properties
	Input        Node
	Keys, Probes []*Expr
	// Equalities has the comparison of each key with its probe.
	Equalities []*Expr
	Keep       []Col // the columns to store
	// Condition is set if a key or a probe may raise an error. Where one does, rows are matched by testing Condition.
	Condition *Expr
	// Fallback, if set, produces the rows for the current Probes without the hash table.
	// It is used if Input raises an error, perhaps for a row that no probe asks for.
	Fallback Node
	// Merges says that Input ascends in the one key, as the probes are expected to. There is then no hash
	// table: each run reads on from where the last one stopped, which makes the join a merge join.
	Merges bool
}

// SortKey is a column and its direction.
type SortKey struct {
	Col   Col
	Order types.KeyOrder
}

// Sort orders its input.
type Sort struct {
	Properties
	Input Node
	Keys  []SortKey
	Keep  []Col // the columns to store
	// Bound, if set, holds the count and the offset of a LIMIT above. No row past them is read.
	Bound []*Expr
	// Presorted is how many of the first Keys the input is already in the order of.
	Presorted int
}

// Distinct keeps the first row for each value of Keys.
type Distinct struct {
	Properties
	Input Node
	Keys  []Col
	// Sorted says that equal rows arrive together.
	Sorted bool
	Keep   []Col // the columns to store if it spills
}

// Limit skips Offset rows and then produces Count rows. For WITH TIES it goes on while rows equal the last one on Ties.
type Limit struct {
	Properties
	Input         Node
	Count, Offset *Expr
	Ties          []SortKey
}

// AggregateCall is one aggregate function of a query.
type AggregateCall struct {
	Col      Col
	Call     *Expr
	Distinct bool
	Filter   *Expr
	OrderBy  []*Expr
	Orders   []types.KeyOrder
	// ArgOrders has the order of each argument, for DISTINCT.
	ArgOrders []types.KeyOrder
}

// Aggregate groups its input. The output has the same columns for Keys and Carried as the input.
type Aggregate struct {
	Properties
	Input Node
	Keys  []Col
	// Carried lists the ungrouped columns that the query may read because Keys include their table's primary key.
	Carried []Col
	// Sets lists the grouping sets, or is nil for the one set of all Keys.
	// SetNumber receives the position of a row's set, from 1.
	Sets      []ColSet
	SetNumber Col
	Calls     []AggregateCall
	// Sorted says that the rows of each group arrive together.
	Sorted bool
}

// Branch is an input whose columns map, in order, to those of its parent.
type Branch struct {
	Input Node
	Cols  []Col
}

// Append produces the rows of each branch in turn.
type Append struct {
	Properties
	Cols     []Col
	Branches []Branch
	// Order, if set, is one that each branch's rows come in. The branches follow it too, unless Merges says to interleave them.
	Order   []SortKey
	Merges  bool
	Pruning *Pruning
}
