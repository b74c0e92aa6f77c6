// Package plan defines the trees that the binder, the optimizer and the executor pass to each other.
//
// A Statement holds a tree of Nodes, which produce rows, and those hold trees of Exprs, which compute
// values. There is one set of node types: the binder builds a logical plan from them, and the optimizer
// returns a copy with its choices and estimates filled in.
//
// # Columns
//
// Every column of a statement has its own number, a Col. At run time that is the index of a slot in one
// array of values, and a node produces a row by filling its slots. So no expression depends on the order
// of joins, and a correlated subquery simply reads the slots of the query around it. A column that a node
// reads but does not produce is called free: see Free and Output.
//
// # Immutability
//
// Nodes and expressions are not changed once they are bound. A rewrite makes a copy, so plans can share
// subtrees, and properties such as an expression's columns are computed once and cached.
package plan
