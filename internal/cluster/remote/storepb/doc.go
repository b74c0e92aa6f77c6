// Package storepb holds the messages with which the SQL leader uses another node's replicas. It is internal to txdb.
package storepb
