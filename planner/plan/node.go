package plan

import (
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Node is a step that produces rows. The optimizer returns nodes of the same
// types as the binder, with their choices and estimates filled in.
type Node interface{ Props() *Properties }

// Properties is what every node has.
type Properties struct {
	// Rows and Cost estimate one run. Cost is counted in rows scanned.
	Rows, Cost float64

	derived *derived
}

// Props returns the properties of the node that embeds them.
func (p *Properties) Props() *Properties { return p }

// Table is one use of a relation. Its columns are consecutive from First,
// dropped ones included.
type Table struct {
	*catalog.Relation
	Alias string
	First Col
	Types []*types.Type
	// Ref says which version of which row was read, for locking or changing it.
	Ref     Col
	Indexed []*Index
}

// Col returns the column at a position.
func (t *Table) Col(position int) Col { return t.First + Col(position) }

// AllCols returns the table's live columns and its Ref.
func (t *Table) AllCols() ColSet {
	cols := []Col{t.Ref}
	for _, position := range t.LiveColumns() {
		cols = append(cols, t.Col(position))
	}
	return SetOf(cols...)
}

// Index is an index with its expressions bound to one Table.
type Index struct {
	*catalog.Index
	Exprs []*Expr
	Where *Expr
	// Outdated says that its entries follow other rules than its expressions now do, so it must not be read.
	Outdated bool
}

// Order returns how key i sorts.
func (ix *Index) Order(i int) types.KeyOrder {
	return types.KeyOrder{Desc: ix.Keys[i].Desc, NullsFirst: ix.Keys[i].NullsFirst}
}

// Covered returns the positions of the columns whose values a secondary
// index's entries carry, in their stored order.
func (ix *Index) Covered() []int {
	var covered []int
	for _, key := range ix.Keys {
		if key.Expr == nil {
			covered = append(covered, key.Column)
		}
	}
	return append(covered, ix.Include...)
}

// Scan reads a table, a sequence or a system table.
type Scan struct {
	Properties
	Table *Table
	// WillLock says that a node above locks the rows that it keeps.
	WillLock bool
	// Impatient says that the node does not wait for locks, so neither may the scan.
	Impatient bool

	Needed    ColSet
	Filter    *Expr // all conditions, also those that Range serves
	Index     *Index
	Range     Range
	Ordered   bool // a node above relies on the order
	Reverse   bool
	IndexOnly bool
	Limit     int // how many rows will probably be read, if few
	// KeyColumn, for a system table, is the column that Range.Equal[0] gives. If
	// Sieve is set, it takes instead each relation's name that passes that
	// condition. Pattern is then the condition's LIKE pattern, if it has one.
	KeyColumn      string
	Sieve, Pattern *Expr
}

// Residual returns the conditions that Range does not guarantee.
func (s *Scan) Residual() []*Expr {
	return slices.DeleteFunc(Conjuncts(s.Filter), func(e *Expr) bool { return slices.Contains(s.Range.Served, e) })
}

// Range is the part of an index to read: given values for the first keys,
// and then bounds for the next.
type Range struct {
	Equal     []Match
	Low, High Bound
	// Served lists the conditions that the range stands for.
	Served []*Expr
}

// Match fixes a key to Value, to any element of the array Value, or, if Value
// is nil, to NULL.
type Match struct {
	Value *Expr
	Any   bool
}

// Bound is one end of a range, open if Value is nil.
type Bound struct {
	Value     *Expr
	Inclusive bool
}

// Values produces literal rows. With one row and no columns it is a query's missing FROM.
type Values struct {
	Properties
	Cols   []Col
	Tuples [][]*Expr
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
	// Verifies says that Condition was tested below, tentatively. It needs another
	// test only once a tentative condition has failed.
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

// JoinKind is the kind of a join. A right join is a left join turned round.
type JoinKind uint8

// The kinds of join.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	FullJoin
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

// Lookup stores its input's rows by Keys, and produces those whose keys equal
// Probes. It reads its input again only when a column that the input depends
// on has changed, so it serves joins and correlated subqueries alike.
type Lookup struct {
	Properties
	Input        Node
	Keys, Probes []*Expr
	Keep         []Col
	// Condition is set if a key or a probe may fail. It is tested in their place on the rows where one does.
	Condition *Expr
	// Otherwise, if set, produces the rows for the present Probes directly. It is
	// used if Input fails, perhaps on a row that no probe asks for.
	Otherwise Node
}

// SortKey is a column and its direction.
type SortKey struct {
	Col   Col
	Order types.KeyOrder
}

// Sort orders its input. Bound, if set, is how many rows are wanted at most.
type Sort struct {
	Properties
	Input Node
	Keys  []SortKey
	Keep  []Col
	Bound []*Expr // count and offset
}

// Distinct keeps the first row for each value of Keys.
type Distinct struct {
	Properties
	Input Node
	Keys  []Col
	// Sorted says that equal rows arrive together.
	Sorted bool
	Keep   []Col
}

// Limit skips Offset rows and then produces Count, and those that tie with the last on Ties.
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
}

// Aggregate groups its input. Keys keep their columns.
type Aggregate struct {
	Properties
	Input Node
	Keys  []Col
	// Carried columns have one value in each group, as Keys hold a primary key.
	Carried []Col
	// Sets lists the grouping sets, or is nil for the one set of all Keys.
	// SetNumber receives the position of a row's set, from 1.
	Sets      []ColSet
	SetNumber Col
	Calls     []AggregateCall
}

// FrameMode is the unit of a window frame.
type FrameMode uint8

// The units of a frame.
const (
	FrameRange FrameMode = iota
	FrameRows
	FrameGroups
)

// FrameEdge is the start or the end of a frame. With neither Unbounded nor
// Offset it is the current row.
type FrameEdge struct {
	Unbounded bool
	Preceding bool
	Offset    *Expr
	// In RANGE mode, Shifted computes from a row the value that Key has at the edge.
	Key, Shifted *Expr
}

// Frame says which rows of the partition a window function sees.
type Frame struct {
	Mode                         FrameMode
	Start, End                   FrameEdge
	ExcludeCurrent, ExcludePeers bool
}

// WindowCall is one window function of a query.
type WindowCall struct {
	Col    Col
	Call   *Expr
	Filter *Expr
	Frame  Frame
}

// Window computes functions over an input sorted by Partition and then Order.
type Window struct {
	Properties
	Input     Node
	Partition []Col
	Order     []SortKey
	Calls     []WindowCall
	Keep      []Col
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
}

// Recursion produces Start's rows and then, round by round, those that Step
// makes from the round before.
type Recursion struct {
	Properties
	Cols        []Col
	Start, Step Branch
	Distinct    bool
	// Round counts the rounds. WorkScan depends on it, which keeps anything
	// computed from one round from being reused in the next.
	Round Col
}

// WorkScan reads the previous round of the Recursion with the same Round.
type WorkScan struct {
	Properties
	Round Col
	Cols  []Col
}

// CTE is a WITH query.
type CTE struct {
	Branch
	Name        string
	References  int
	Materialize bool
	// Writes marks an INSERT, UPDATE, DELETE or MERGE.
	Writes bool
}

// Inlined reports whether the query runs as a subquery of its one reader, and is not stored.
func (c *CTE) Inlined() bool { return c.References == 1 && !c.Materialize }

// CTEScan reads a WITH query's stored result.
type CTEScan struct {
	Properties
	CTE  *CTE
	Cols []Col
}

// LockTarget is a table whose rows a query locks. Mode and Wait are txn's
// RowMode and WaitPolicy.
type LockTarget struct {
	Table      *Table
	Mode, Wait int
}

// RecheckStep is part of evaluating a query again for one combination of rows,
// after locking found a newer version of one. It computes columns, tests a
// condition, or runs the steps for the right side of a left join. A failed test
// rejects the row or, among the steps of Outer, nulls Else.
type RecheckStep struct {
	Compute []Assignment
	Test    *Expr
	Outer   []RecheckStep
	Else    []Col
}

// LockRows locks each row that it passes on.
type LockRows struct {
	Properties
	Input   Node
	Targets []LockTarget
	// WhileCurrent holds each lock only until the next row is asked for.
	WhileCurrent bool
	Recheck      []RecheckStep
}

// Statement is a whole query or write.
type Statement struct {
	Root    Node
	Output  []Col
	Names   []string
	Columns *Columns
	Params  []*types.Type
	// Bases lists the tables of which each result row stands for one row.
	Bases []*Table
	// Markers lists the markers of outer joins that expressions read.
	Markers ColSet
	// Writes lists the data-modifying WITH queries, which run even if unread.
	Writes []*CTE
	// Locks lists the relations used, each with its txn.TableMode.
	Locks []RelationLock
	// Needs lists the privileges that it runs with, apart from a superuser's.
	Needs []catalog.Need
	// Command is the statement's name in its tag; ReturnsRows, whether it has a result.
	Command     string
	ReturnsRows bool
	// NeedsWrite names the first thing that a read-only transaction must refuse.
	NeedsWrite string
}

// MaxJoined bounds the relations that one query level joins, as ordering them takes cubic time.
const MaxJoined = 1000

// TooManyJoins is the error for more than MaxJoined relations.
func TooManyJoins() error {
	return pgerr.New(pgerr.StatementTooComplex, "a query may join at most %d relations", MaxJoined)
}

// RelationLock is a table lock that a statement needs.
type RelationLock struct {
	Relation *catalog.Relation
	Mode     int
}

// NewCall returns a call of a resolved function on arguments of the right types.
func NewCall(r function.Resolved, syntax Syntax, args ...*Expr) *Expr {
	return &Expr{Op: Call, Syntax: syntax, Type: r.Result, Typmod: -1, Location: -1, Func: r.Func, Args: args}
}
