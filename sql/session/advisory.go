package session

import (
	"errors"

	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// advisoryCall is what the name of a pg_advisory function says.
type advisoryCall struct {
	shared, try, transactional bool
}

func init() {
	builtins.Register(function("pg_advisory_unlock_all", nil, types.Void, func(s *Session, _ []types.Value) (types.Value, error) {
		s.unlockAllAdvisory()
		return void, nil
	}))
	for _, key := range [][]*types.Type{{types.Int8}, {types.Int4, types.Int4}} {
		for _, suffix := range []string{"", "_shared"} {
			shared := suffix != ""
			builtins.Register(
				function("pg_advisory_lock"+suffix, key, types.Void, advisoryCall{shared: shared}.lock),
				function("pg_try_advisory_lock"+suffix, key, types.Bool, advisoryCall{shared: shared, try: true}.lock),
				function("pg_advisory_xact_lock"+suffix, key, types.Void, advisoryCall{shared: shared, transactional: true}.lock),
				function("pg_try_advisory_xact_lock"+suffix, key, types.Bool, advisoryCall{shared: shared, try: true, transactional: true}.lock),
				function("pg_advisory_unlock"+suffix, key, types.Bool, advisoryCall{shared: shared}.unlock),
			)
		}
	}
}

func (s *Session) advisoryKey(args []types.Value) txn.AdvisoryKey {
	key := txn.AdvisoryKey{Database: s.conn.DatabaseOID(), Key: args[0].Int()}
	if len(args) == 2 {
		key.Key, key.Pair = key.Key<<32|int64(uint32(args[1].Int())), true
	}
	return key
}

func (s *Session) lockAdvisory(key txn.AdvisoryKey, shared bool, wait txn.WaitPolicy) error {
	err := s.client.LockAdvisory(key, shared, wait)
	if err == nil {
		s.advisoryLocks++
	}
	return err
}

func (s *Session) unlockAllAdvisory() {
	s.client.UnlockAllAdvisory()
	s.advisoryLocks = 0
}

func (c advisoryCall) lock(s *Session, args []types.Value) (types.Value, error) {
	lock := s.lockAdvisory
	if c.transactional {
		lock = s.tx.txn.LockAdvisory
	}
	if !c.try {
		return void, lock(s.advisoryKey(args), c.shared, txn.Wait)
	}
	err := lock(s.advisoryKey(args), c.shared, txn.NoWait)
	if errors.Is(err, txn.ErrNotAvailable) {
		return types.NewBool(false), nil
	}
	return types.NewBool(true), err
}

func (c advisoryCall) unlock(s *Session, args []types.Value) (types.Value, error) {
	held := s.client.UnlockAdvisory(s.advisoryKey(args), c.shared)
	if held {
		s.advisoryLocks--
	} else {
		mode := "ExclusiveLock"
		if c.shared {
			mode = "ShareLock"
		}
		s.Notice(pgerr.Warning(pgerr.GeneralWarning, "you don't own a lock of type %s", mode))
	}
	return types.NewBool(held), nil
}
