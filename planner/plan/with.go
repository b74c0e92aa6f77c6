package plan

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
