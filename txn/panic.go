package txn

import (
	"fmt"

	"github.com/txdb/txdb/sql/pgerr"
)

// stopProcess is the handler for pgerr.OnPanic, which every method that changes what
// transactions share defers.
//
// A panic there may leave a mutex held, a lock without an owner, or a timestamp
// that is never published, and rolling back could undo a commit that is durable.
// Only recovery can repair that, so no caller gets the chance to carry on.
//
// The visitor of a Scan runs outside such methods. It is the statement's code, and
// the server survives its panics.
func (db *DB) stopProcess(p *pgerr.Panic) {
	db.dir.Fatal(fmt.Errorf("broken invariant: %v\n%s", p.Cause, p.Stack))
}
