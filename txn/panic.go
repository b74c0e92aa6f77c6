package txn

import (
	"fmt"
	"runtime/debug"
)

// stopOnPanic is deferred by every method that changes what transactions share.
//
// A panic there may leave a mutex held, a lock without an owner, or a timestamp
// that is never published, and rolling back could undo a commit that is durable.
// Only recovery can repair that, so no caller gets the chance to carry on. A Scan's
// visit runs outside it: that is the statement's code, and its panic is survived.
func (db *DB) stopOnPanic() {
	if cause := recover(); cause != nil {
		db.dir.Fatal(fmt.Errorf("broken invariant: %v\n%s", cause, debug.Stack()))
	}
}
