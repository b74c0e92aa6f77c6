package txn

import "github.com/txdb/txdb/sql/pgerr"

// Standby reports whether the DB only reads this node's replicas: the past from frozen copies
// (see package standby), or else the present as a reader.
func (db *DB) Standby() bool { return db.cfg.Standby }

// Serves reports whether a standby holds the given moment.
func (db *DB) Serves(moment Timestamp) bool {
	return db.snapshots.Horizon() <= moment && moment <= db.clock.Durable()
}

// refuseOnStandby guards everything that depends on the cluster as it is now.
func (db *DB) refuseOnStandby() error {
	if !db.cfg.Standby {
		return nil
	}
	return pgerr.New(pgerr.CannotConnectNow, "this needs the cluster's arbiter, but this node is answering from its own replicas").
		WithDetail("It does so for AS OF SYSTEM TIME, and while it cannot reach a majority of the nodes. They are complete up to %s.",
			TimeOf(db.clock.Durable()).Format(MomentFormat)).
		WithHint("Use a transaction that is not AS OF SYSTEM TIME, on a node that has a majority, or only read from before that moment.")
}

// StartAtReplicas lets a transaction on a standby take Views although it has no Options.AsOf.
// It still cannot lock a table, so SQL can read none.
func (t *Txn) StartAtReplicas() {
	t.snapshot = t.client.pin.Acquire()
	t.started = true
}
