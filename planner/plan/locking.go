package plan

// LockTarget is a table whose rows a query locks. Mode and Wait are txn's
// RowMode and WaitPolicy.
type LockTarget struct {
	Table      *Table
	Mode, Wait int
}

// RecheckStep is a step of evaluating a query again for one combination of rows, after locking has found a newer
// version of one of them. PostgreSQL calls this EvalPlanQual. A step has Compute, or Test, or Outer with Else.
type RecheckStep struct {
	Compute []Assignment
	// Test rejects the row if it is not true.
	Test *Expr
	// Outer holds the steps for the right side of a left join. If they reject the row, the columns Else become NULL.
	Outer []RecheckStep
	Else  []Col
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
