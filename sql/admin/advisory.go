package admin

import (
	"errors"
	"fmt"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// advisoryCall is what the name of a pg_advisory function says.
type advisoryCall struct {
	shared, try, transactional bool
}

func registerAdvisoryLocks(reg registrar) {
	reg.scalar("pg_advisory_unlock_all() void", func(c caller, _ []types.Value) (types.Value, error) {
		c.UnlockAllAdvisory()
		return void, nil
	})
	for _, suffix := range []string{"", "_shared"} {
		shared := suffix != ""
		add := func(name, result string, body scalarFunc) {
			reg.scalar(fmt.Sprintf("%[1]s(int8) %[2]s; %[1]s(int4, int4) %[2]s", name+suffix, result), body)
		}
		add("pg_advisory_lock", "void", advisoryCall{shared: shared}.lock)
		add("pg_try_advisory_lock", "bool", advisoryCall{shared: shared, try: true}.lock)
		add("pg_advisory_xact_lock", "void", advisoryCall{shared: shared, transactional: true}.lock)
		add("pg_try_advisory_xact_lock", "bool", advisoryCall{shared: shared, try: true, transactional: true}.lock)
		add("pg_advisory_unlock", "bool", advisoryCall{shared: shared}.unlock)
	}
}

func (c caller) advisoryKey(args []types.Value) txn.AdvisoryKey {
	key := txn.AdvisoryKey{Database: c.Executor().DatabaseOID(), Key: args[0].Int()}
	if len(args) == 2 {
		key.Pair = true
		key.Key = key.Key<<32 | int64(uint32(args[1].Int()))
	}
	return key
}

func (a advisoryCall) lock(c caller, args []types.Value) (types.Value, error) {
	lock := c.LockAdvisory
	if a.transactional {
		lock = c.Txn().LockAdvisory
	}
	if !a.try {
		return void, lock(c.advisoryKey(args), a.shared, txn.Wait)
	}
	err := lock(c.advisoryKey(args), a.shared, txn.NoWait)
	if errors.Is(err, txn.ErrNotAvailable) {
		return types.NewBool(false), nil
	}
	return types.NewBool(true), err
}

func (a advisoryCall) unlock(c caller, args []types.Value) (types.Value, error) {
	held := c.UnlockAdvisory(c.advisoryKey(args), a.shared)
	if !held {
		mode := "ExclusiveLock"
		if a.shared {
			mode = "ShareLock"
		}
		c.Notice(pgerr.Warning(pgerr.GeneralWarning, "you don't own a lock of type %s", mode))
	}
	return types.NewBool(held), nil
}
