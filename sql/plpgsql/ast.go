// Package plpgsql parses PL/pgSQL. It resolves the names of variables and labels, and hands the
// SQL within the code to PostgreSQL's grammar. It needs no catalog: sql/routine resolves types and runs the code.
package plpgsql

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
)

// Program is a parsed body. It never changes, and serves every call.
type Program struct {
	Body *Block
	// Variables holds every variable by its Slot: the parameters, and then the others.
	Variables []*Variable
	Found     *Variable
	// Result is $0, which has the type of a polymorphic result.
	Result *Variable
	// TriggerVariables holds NEW, OLD, TG_NAME and the rest, in the order of triggerVariables.
	TriggerVariables []*Variable
	// Conflict and PrintStrictParams are the words after #variable_conflict and #print_strict_params, if any.
	Conflict, PrintStrictParams string
	// Shadowing holds the name of each variable that hides another.
	Shadowing []string
	// Queries counts the Query values, whose Index goes up from zero.
	Queries int
	// Depth is how deeply its statements lie within each other.
	Depth int
}

// Variable is a parameter or a declared variable.
type Variable struct {
	Name string
	Slot int
	Line int
	// Type is nil for a parameter.
	Type              *TypeRef
	Collation         []*pg.Node // the name after COLLATE
	Constant, NotNull bool
	Default           *Query
	// Cursor is set for a cursor that is declared with its query.
	Cursor *BoundCursor
}

// TypeRef is the type in a declaration.
type TypeRef struct {
	// Name is a type's name, or a relation's for %ROWTYPE, or a column's for %TYPE.
	Name    *pg.TypeName
	RowType bool
	// Like is the variable of variable%TYPE, and Field the field of variable.field%TYPE. If that is no record, Name applies.
	Like  *Variable
	Field string
	// Array says that [] follows %TYPE.
	Array bool
}

// BoundCursor is the query of a cursor variable, with the parameters that OPEN assigns.
type BoundCursor struct {
	Params []*Variable
	Query  *Query
	Scroll Scroll
}

// Scroll is whether a cursor can move backwards.
type Scroll uint8

// The choices. By default a cursor scrolls unless it locks rows.
const (
	DefaultScroll Scroll = iota
	WithScroll
	NoScroll
)

// Query is a piece of SQL in the code. An expression is parsed as the list of a SELECT.
type Query struct {
	Index int
	Text  string
	Node  *pg.Node
	Scope *Scope
}

// Source is a query that is either written in the code, or computed by EXECUTE.
type Source struct {
	Static  *Query
	Dynamic *Query
	Using   []*Query
}

// Target is a variable, or a field of one, that is assigned to.
type Target struct {
	Variable *Variable
	Field    string
}

// Statement is one of the types below.
type Statement interface{ At() *Position }

// Position is where a statement is, and its kind as an error's context names it.
type Position struct {
	Line int
	Kind string
}

// At returns the position of the statement that embeds it.
func (p *Position) At() *Position { return p }

// Label identifies a block or a loop, whether or not it has a name.
type Label struct {
	Name   string
	IsLoop bool
}

type (
	// Block is DECLARE ... BEGIN ... EXCEPTION ... END.
	Block struct {
		Position
		Label     *Label
		Variables []*Variable
		Body      []Statement
		Handlers  []Handler
		// SQLState and SQLErrM are the variables that the handlers see.
		SQLState, SQLErrM *Variable
	}

	// Handler is one WHEN of an EXCEPTION section.
	Handler struct {
		Codes  []pgerr.Code
		Others bool
		Body   []Statement
	}

	// Assign is target := value, or an assignment to the part of the target that Steps lead to.
	Assign struct {
		Position
		Target Target
		Steps  []Step
		Value  *Query
	}

	// Step is .Field, or [Upper], or for a slice [Lower:Upper] with either left out.
	Step struct {
		Field        string
		Lower, Upper *Query
		IsSlice      bool
	}

	// If is IF or CASE. A CASE with a subject assigns it to Subject, which the conditions compare.
	If struct {
		Position
		Subject      *Variable
		SubjectValue *Query
		Branches     []Branch
		Else         []Statement
		// MustMatch is set for a CASE without ELSE.
		MustMatch bool
	}

	// Branch is a condition and what it guards.
	Branch struct {
		Condition *Query
		Body      []Statement
	}

	// Loop is what every kind of loop has.
	Loop struct {
		Position
		Label *Label
		Body  []Statement
		// MayEndTransaction says that the body has a COMMIT, a ROLLBACK, a CALL or a DO.
		MayEndTransaction bool
	}

	// While is WHILE, or LOOP if it has no condition.
	While struct {
		Loop
		Condition *Query
	}

	// ForRange is FOR i IN From .. To BY Step.
	ForRange struct {
		Loop
		Variable       *Variable
		From, To, Step *Query
		Reverse        bool
	}

	// ForRows is FOR targets IN a query.
	ForRows struct {
		Loop
		Into   []Target
		Source Source
	}

	// ForCursor is FOR record IN a bound cursor.
	ForCursor struct {
		Loop
		Record *Variable
		Open   *Open
	}

	// ForEach is FOREACH targets SLICE n IN ARRAY value.
	ForEach struct {
		Loop
		Into  []Target
		Slice int
		Array *Query
	}

	// Exit is EXIT or CONTINUE.
	Exit struct {
		Position
		Label     *Label
		Continues bool
		Condition *Query
	}

	// Return is RETURN or RETURN NEXT. Value is nil where the result is in the output parameters, or there is none.
	Return struct {
		Position
		Value  *Query
		IsNext bool
	}

	// ReturnQuery is RETURN QUERY.
	ReturnQuery struct {
		Position
		Source Source
	}

	// Execute is an SQL statement, PERFORM, CALL or EXECUTE.
	Execute struct {
		Position
		Source Source
		Into   []Target
		Strict bool
		// Discards says that rows are wanted by nobody, and that this is no mistake.
		Discards bool
	}

	// Raise is RAISE. With no Level it raises again the error that is being handled.
	Raise struct {
		Position
		Level string
		// Condition is the name or the SQLSTATE that was written, if any.
		Condition string
		Code      pgerr.Code
		// Format holds the pieces of the message that lie around its Args. It is nil if there is none.
		Format  []string
		Args    []*Query
		Options []RaiseOption
	}

	// RaiseOption is an item of RAISE ... USING.
	RaiseOption struct {
		Name  string
		Value *Query
	}

	// Assert is ASSERT.
	Assert struct {
		Position
		Condition, Message *Query
	}

	// GetDiagnostics is GET DIAGNOSTICS.
	GetDiagnostics struct {
		Position
		Stacked bool
		Items   []Diagnostic
	}

	// Diagnostic is target = item.
	Diagnostic struct {
		Target Target
		Item   string
	}

	// Open is OPEN. Args has a value for each parameter of a bound cursor.
	Open struct {
		Position
		Cursor *Variable
		Args   []*Query
		Source Source
		Scroll Scroll
	}

	// Fetch is FETCH, or MOVE if it has no targets. Count, if set, takes the place of HowMany.
	Fetch struct {
		Position
		Cursor    *Variable
		Direction pg.FetchDirection
		HowMany   int64
		Count     *Query
		Into      []Target
	}

	// Close is CLOSE.
	Close struct {
		Position
		Cursor *Variable
	}

	// EndTransaction is COMMIT or ROLLBACK.
	EndTransaction struct {
		Position
		Commit, Chain bool
	}
)
