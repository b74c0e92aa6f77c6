// Package bind turns a parse tree into a logical plan. It is PostgreSQL's parse analysis and view
// expansion in one step: it resolves names and types by PostgreSQL's rules, and reports PostgreSQL's
// errors. It does no I/O and never changes the tree.
//
// Statement binds a query or a write. The other exported functions serve DDL and COPY.
//
// A binder holds the state of one statement, and a scope that of one query level, with the entries of
// its FROM list. To follow a query, start at binder.query in select.go. From there, from.go binds FROM,
// expr.go expressions, scope.go and columns.go the names in them, and coerce.go their types.
// Writes start in insert.go, update.go and merge.go.
//
// An aggregate, a window function or a set-returning function is computed by a plan node of its own.
// Binding such a call adds it to the scope, and returns a reference to the column that will hold its result.
//
// Views, defaults, checks and index expressions are stored as SQL text, and bound again on each use.
// The text comes with what its names meant when it was defined: see definition.go.
//
// Binding recurses deeply and nearly every step can fail, so inside the package an error unwinds
// as a panic: see fail. Every exported function turns it back into an error.
package bind
