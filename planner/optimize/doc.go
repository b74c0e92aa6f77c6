// Package optimize chooses how to run a bound statement. It folds constants, pushes conditions
// down, drops unused columns, and picks indexes and a join order by cost. Statement is the
// entry point. The package does no I/O: statistics come through Options.
//
// There are no separate passes. One recursive function, optimizer.optimize, takes a node and a request,
// which says what conditions to apply and what columns and order are wanted, and returns a new node.
// To the node, a column that it does not produce is a parameter. So a join condition that is pushed
// into a scan becomes an index lookup, with no rule of its own.
//
// The files, in a good order for reading:
//
//	optimize.go    the recursion
//	pushdown.go    moving conditions below a node
//	scan.go        choosing an index; indexmatch.go and implies.go say what an index can serve
//	union.go       one index for each arm of an OR; keyset.go and prefix.go find further bounds
//	joingraph.go   flattening joins; joinorder.go orders them, and hashjoin.go builds hash tables
//	semijoin.go    turning IN and EXISTS into joins
//	order.go       which order a plan's rows come in; sort.go, grouping.go and append.go make use of it
//	estimate.go    costs; selectivity.go and statistics.go estimate rows
//	guards.go      moving conditions that can raise an error; postpone.go does the same for outputs
//	search.go     finding rows in inverted indexes
//	barrier.go    moving conditions below policies and security barriers
//
// The scripts in testdata show the plans that result.
package optimize
