package txn

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/lockmgr"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage/keyspace"
	"github.com/txdb/txdb/txn/locks"
	"github.com/txdb/txdb/txn/ssi"
)

const retryHint = "The transaction might succeed if retried."

// lockError words the end of a wait. An interrupt's error passes unchanged.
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
	deadlock, ok := errors.AsType[*lockmgr.Deadlock](err)
	if !ok {
		return err
	}
	var lines []string
	refusal := pgerr.New(pgerr.DeadlockDetected, "deadlock detected").WithHint(retryHint)
	for _, e := range deadlock.Cycle {
		lock := db.describeLock(e.Policy, e.Key, e.Mode)
		quoteKey(refusal, lock.Key, lock.Table, lock.KeyText)
		lines = append(lines, fmt.Sprintf("Process %d waits for %s on %s; blocked by process %d.", e.Waiter.PID, lock.Mode, lock.Object(), e.Blocker.PID))
	}
	return refusal.WithDetail("%s", strings.Join(lines, "\n"))
}

func (db *DB) ssiError(err error) error {
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*ssi.Failure](err)
	if !ok {
		return err
	}
	refusal := pgerr.New(pgerr.SerializationFailure, "could not serialize access due to read/write dependencies among transactions")
	detail := "Reason code: " + failure.Reason
	for _, c := range failure.Conflicts {
		if c.Key != "" {
			reader := describeTxn(c.Reader)
			detail += fmt.Sprintf("\n%s read %s without seeing the write of %s.",
				strings.ToUpper(reader[:1])+reader[1:], db.quoteKey(refusal, []byte(c.Key)), describeTxn(c.Writer))
		}
	}
	return refusal.WithDetail("%s", detail).WithHint(retryHint)
}

func (db *DB) concurrentWriteError(key []byte, deleted bool, commit Timestamp) error {
	what := "update"
	if deleted {
		what = "delete"
	}
	refusal := pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent %s", what)
	return refusal.
		WithDetail("A transaction that committed at %s, after this one took its snapshot, changed %s.",
			TimeOf(commit).Format("2006-01-02 15:04:05.000000 MST"), db.quoteKey(refusal, key)).
		WithHint(retryHint)
}

// TimeOf returns the moment, in UTC, that a timestamp stands for.
func TimeOf(ts Timestamp) time.Time { return time.Unix(0, int64(ts)).UTC() }

func describeTxn(id ssi.Identity) string {
	switch {
	case id.Txn == 0:
		return "an earlier transaction"
	case id.PID == 0:
		return fmt.Sprintf("prepared transaction %d", id.Txn)
	}
	return fmt.Sprintf("transaction %d (process %d)", id.Txn, id.PID)
}

// describeKey names a key's table, and the key unless it is just a store prefix.
func (db *DB) describeKey(key string) (table, keyText string) {
	store := keyspace.RelationOf(key)
	if db.cfg.DescribeKey != nil {
		table, keyText = db.cfg.DescribeKey([]byte(key))
	} else {
		table, keyText = fmt.Sprintf("%x", store), fmt.Sprintf("%x", key[len(store):])
	}
	if key == store {
		return table, ""
	}
	return table, keyText
}

// quoteKey returns a key's phrase for an error's detail, and lists it in the error.
func (db *DB) quoteKey(e *pgerr.Error, key []byte) string {
	table, keyText := db.describeKey(string(key))
	return quoteKey(e, key, table, keyText)
}

func quoteKey(e *pgerr.Error, key []byte, table, keyText string) string {
	phrase := keyPhrase(table, keyText)
	if keyText != "" {
		e.Keys = &pgerr.QuotedKey{Stored: slices.Clone(key), Phrase: phrase, Hidden: keyPhrase(table, ""), Next: e.Keys}
	}
	return phrase
}

func keyPhrase(table, keyText string) string {
	if keyText == "" {
		return `table "` + table + `"`
	}
	return "key " + keyText + ` of table "` + table + `"`
}
