// Package nodepb holds the messages that open a link between nodes, and those of
// membership, heartbeats and Raft. It is internal to txdb.
package nodepb
