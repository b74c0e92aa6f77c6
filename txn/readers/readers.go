// Package readers lets every node of a cluster answer current reads. It is internal to txdb.
//
// A reader is a read-only engine on a node's replicas. It has a [Subscription] to the SQL
// leader's [Registry], over which it learns the durable time, the catalog's changes and
// which tables are locked against it. It runs each transaction as an [Attempt], which
// waits for no lock and has no effect. One that cannot finish runs again on the SQL leader.
//
// An Attempt reads in one of two ways, and model/readers.pml checks both:
//
//   - By lookups, without the SQL leader. It takes the last durable time that it has heard
//     of as its snapshot. For each small range of keys, a majority of the shard's replicas
//     confirms that the newest versions are no later. The snapshot then gives what a new one would.
//   - At a snapshot that it asks the SQL leader for, together with the log positions that hold it.
//
// The SQL leader changes the catalog, grants an AccessExclusive lock or collects what a reader
// may need only when each reader has agreed, or has been shut out by a fence: see fence.go.
package readers

import "github.com/txdb/txdb/mvcc"

// CatalogChange is a committed change of a catalog key. A nil Value is a deletion.
type CatalogChange struct {
	Key, Value []byte
	Commit     mvcc.Timestamp
}

// Topic tells apart the requests that the layers above send over a reader's link.
type Topic uint32

// The topics.
const (
	Statistics         Topic = iota // a reader asks for the planner's statistics of a table
	OutdatedStatistics              // the SQL leader says which of those it would no longer use
	Sessions                        // the SQL leader asks about a reader's sessions, or signals one
	Defaults                        // a reader asks for the settings that the SQL leader was started with
	topicCount
)

// Handler answers the requests of a Topic.
type Handler func(request []byte) (reply []byte)
