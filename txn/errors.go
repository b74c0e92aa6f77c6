package txn

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/locks"
	"github.com/txdb/txdb/txn/ssi"
)

const retryHint = "The transaction might succeed if retried."

// lockError turns the failure of a lock request into the client's error. The error
// of an interrupt passes unchanged.
func (db *DB) lockError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, lockmgr.ErrBusy):
		return ErrNotAvailable
	case errors.Is(err, lockmgr.ErrTimeout):
		return pgerr.New(pgerr.LockNotAvailable, "canceling statement due to lock timeout")
	case errors.Is(err, locks.ErrTooManyLocks):
		return pgerr.New(pgerr.OutOfMemory, "too many advisory locks").
			WithDetail("A connection can hold %d advisory locks.", locks.MaxAdvisoryLocks)
	}
	if deadlock, ok := errors.AsType[*lockmgr.Deadlock](err); ok {
		return db.deadlockError(deadlock)
	}
	return err
}

// deadlockError has a line of detail for each wait in the cycle.
func (db *DB) deadlockError(deadlock *lockmgr.Deadlock) error {
	sqlErr := pgerr.New(pgerr.DeadlockDetected, "deadlock detected").WithHint(retryHint)
	var lines []string
	for _, e := range deadlock.Cycle {
		lock := db.describeLock(e.Policy, e.Key, e.Mode)
		listKey(sqlErr, lock.Key, lock.Table, lock.KeyText)
		line := fmt.Sprintf("Process %d waits for %s on %s; blocked by process %d.", e.Waiter.PID, lock.Mode, lock.Object(), e.Blocker.PID)
		lines = append(lines, line)
	}
	return sqlErr.WithDetail("%s", strings.Join(lines, "\n"))
}

// ssiError turns an ssi.Failure into the client's error, with a line of detail for each conflict.
func (db *DB) ssiError(err error) error {
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*ssi.Failure](err)
	if !ok {
		return err
	}
	sqlErr := pgerr.New(pgerr.SerializationFailure, "could not serialize access due to read/write dependencies among transactions")
	detail := "Reason code: " + failure.Reason
	for _, c := range failure.Conflicts {
		if c.Key == "" {
			continue
		}
		reader := describeTxn(c.Reader)
		reader = strings.ToUpper(reader[:1]) + reader[1:]
		key := db.quoteKey(sqlErr, []byte(c.Key))
		detail += fmt.Sprintf("\n%s read %s without seeing the write of %s.", reader, key, describeTxn(c.Writer))
	}
	return sqlErr.WithDetail("%s", detail).WithHint(retryHint)
}

// concurrentWriteError is for a row that another transaction changed after the snapshot.
func (db *DB) concurrentWriteError(key []byte, deleted bool, commit Timestamp) error {
	what := "update"
	if deleted {
		what = "delete"
	}
	sqlErr := pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent %s", what)
	when := TimeOf(commit).Format("2006-01-02 15:04:05.000000 MST")
	phrase := db.quoteKey(sqlErr, key)
	return sqlErr.WithDetail("A transaction that committed at %s, after this one took its snapshot, changed %s.", when, phrase).
		WithHint(retryHint)
}

func describeTxn(id ssi.Identity) string {
	switch {
	case id.Txn == 0:
		return "an earlier transaction"
	case id.PID == 0:
		return fmt.Sprintf("prepared transaction %d", id.Txn)
	}
	return fmt.Sprintf("transaction %d (process %d)", id.Txn, id.PID)
}

// describeKey names a key's table, and the key too unless it is just a relation's prefix.
func (db *DB) describeKey(key string) (table, keyText string) {
	prefix := keyspace.RelationOf(key)
	if db.cfg.DescribeKey != nil {
		table, keyText = db.cfg.DescribeKey([]byte(key))
	} else {
		table = fmt.Sprintf("%x", prefix)
		keyText = fmt.Sprintf("%x", key[len(prefix):])
	}
	if key == prefix {
		return table, ""
	}
	return table, keyText
}

// quoteKey returns a key's phrase for the detail of e, and lists the key in e.
func (db *DB) quoteKey(e *pgerr.Error, key []byte) string {
	table, keyText := db.describeKey(string(key))
	listKey(e, key, table, keyText)
	return keyPhrase(table, keyText)
}

// listKey records that the detail of e quotes a key, so that the session can hide the
// key's values from a user who may not read them.
func listKey(e *pgerr.Error, key []byte, table, keyText string) {
	if keyText != "" {
		e.Keys = &pgerr.QuotedKey{Stored: slices.Clone(key), Phrase: keyPhrase(table, keyText), Hidden: keyPhrase(table, ""), Next: e.Keys}
	}
}

func keyPhrase(table, keyText string) string {
	if keyText == "" {
		return `table "` + table + `"`
	}
	return "key " + keyText + ` of table "` + table + `"`
}
