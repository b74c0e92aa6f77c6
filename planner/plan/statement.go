package plan

import (
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Statement is a whole query or write.
type Statement struct {
	Root    Node
	Output  []Col
	Names   []string
	Columns *Columns
	Params  []*types.Type
	// Bases lists the tables from which each result row has exactly one row. WHERE CURRENT OF can name these.
	Bases []*Table
	// Markers lists the markers of outer joins that expressions read.
	Markers ColSet
	// Writes lists the data-modifying WITH queries, which run even if unread.
	Writes []*CTE
	// Locks lists the relations used, each with its txn.TableMode.
	Locks []RelationLock
	// Parents holds the newest child of each table whose children are read.
	Parents []Link
	// Transient says that it reads a partition which is being detached, and so suits one snapshot only.
	Transient bool
	// Needs lists the privileges to check before it runs. Those of a superuser are left out.
	Needs []catalog.Need
	// Filtered is a table whose policies apply, if there is any.
	Filtered *catalog.Relation
	// Refusal is an error that is raised only if the statement is run.
	Refusal error
	// Command is the statement's name in its tag; ReturnsRows, whether it has a result.
	Command     string
	ReturnsRows bool
	// NeedsWrite names the first thing that a read-only transaction must refuse.
	NeedsWrite string
	// Depth estimates how deeply its operators and expressions call each other when it runs.
	Depth int
	// OutputArguments holds, for a CALL, the position of the argument that was written for each output, or -1.
	OutputArguments []int
}

// RelationLock is a table lock that a statement needs.
type RelationLock struct {
	Relation *catalog.Relation
	Mode     int
}

// MaxJoined bounds the relations that one query level joins, as ordering them takes cubic time.
const MaxJoined = 1000

// TooManyJoins is the error for more than MaxJoined relations.
func TooManyJoins() error {
	return pgerr.New(pgerr.StatementTooComplex, "a query may join at most %d relations", MaxJoined)
}
