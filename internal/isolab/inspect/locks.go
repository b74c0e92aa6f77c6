package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Lock is a lock that a session holds or waits for.
type Lock struct {
	Session, Object, Mode string
	Granted               bool
}

// plainModes gives the words that reports use for the lock modes of pg_locks.
var plainModes = map[string]string{
	"ForKeyShareLock": "key share", "ForShareLock": "share", "ForNoKeyUpdateLock": "update", "ForUpdateLock": "exclusive",
	"ReserveLock": "reserve", "ReadAroundLock": "read, beside reservations",
	"ReadLock": "read", "ReadToWriteLock": "read, to write", "WriteLock": "write", "SIReadLock": "read mark (blocks nobody)",
}

// locksQuery leaves out the weak table locks that every statement takes. Its argument gives the columns for the table and the key.
const locksQuery = `SELECT pid, locktype, mode, granted, %s FROM pg_locks WHERE locktype <> 'virtualxid'
	AND NOT (granted AND locktype = 'relation' AND mode IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock'))`

// locks returns the locks that the spec's sessions hold or wait for now.
func (in *Inspector) locks(ctx context.Context, trace *play.Trace) (locks []Lock) {
	box := in.box
	columns := "relation::regclass::text, NULL"
	if box.IsTxdb {
		columns = "table_name, key"
	}
	result, _ := box.Control().Query(ctx, fmt.Sprintf(locksQuery, columns)) // not every server has pg_locks
	for _, row := range result.Rows {
		pid, err := strconv.Atoi(target.Text(row[0]))
		if session := in.options.Session(pid); err == nil && session >= 0 {
			locks = append(locks, lockOf(trace.Sessions[session], row))
		}
	}
	slices.SortFunc(locks, func(a, b Lock) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return mergeModes(slices.Compact(locks))
}

// lockOf describes a row of locksQuery.
func lockOf(session string, row target.Row) Lock {
	lockType, mode, granted, table, key := target.Text(row[1]), target.Text(row[2]), target.Text(row[3]), row[4], row[5]
	lock := Lock{Session: session, Object: lockType, Mode: cmp.Or(plainModes[mode], mode), Granted: granted == "t"}
	switch {
	case key != nil:
		lock.Object = target.Text(table) + " " + *key
	case table != nil:
		lock.Object += " of " + *table
	case lockType == "transactionid" && lock.Granted:
		lock.Object = "its own transaction"
	case lockType == "transactionid":
		lock.Object = "another's transaction"
	}
	return lock
}

// mergeModes gives one line to the modes that a session has on one object.
func mergeModes(sorted []Lock) (merged []Lock) {
	for _, lock := range sorted {
		i := slices.IndexFunc(merged, func(l Lock) bool {
			return l.Session == lock.Session && l.Object == lock.Object && l.Granted == lock.Granted
		})
		if i >= 0 {
			merged[i].Mode += " + " + lock.Mode
		} else {
			merged = append(merged, lock)
		}
	}
	return merged
}
