package session

import (
	"time"

	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func init() {
	builtins.Register(
		function("txdb_lease_acquire", params(types.Text, types.Interval), types.Int8, acquireLease),
		function("txdb_lease_renew", params(types.Text, types.Int8, types.Interval), types.Bool, renewLease),
		function("txdb_lease_release", params(types.Text, types.Int8), types.Bool, func(s *Session, args []types.Value) (types.Value, error) {
			if current, err := s.holdsLease(args); !current {
				return types.NewBool(false), err
			}
			released, err := s.db().Leases().Release(args[0].Str(), args[1].Int())
			return types.NewBool(released), err
		}),
		onNull(function("txdb_lease_check", params(types.Text, types.Int8), types.Bool, checkLease)),
	)
}

func leaseTTL(interval types.Value) (time.Duration, error) {
	ttl := duration(intervalSeconds(interval))
	if ttl <= 0 {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "a lease's time to live must be positive")
	}
	return ttl, nil
}

func acquireLease(s *Session, args []types.Value) (types.Value, error) {
	ttl, err := leaseTTL(args[1])
	if err != nil {
		return types.Null, err
	}
	token, granted, err := s.db().Leases().Acquire(s.user().OID, args[0].Clone().Str(), ttl)
	if !granted {
		return types.Null, err
	}
	return types.NewInt(token), err
}

// holdsLease reports whether a name's latest token is the one given. Tokens are
// easy to guess, so it refuses a user without the privileges of the role that got it.
func (s *Session) holdsLease(args []types.Value) (bool, error) {
	token, holder, err := s.db().Leases().Latest(args[0].Str())
	if err != nil || token != args[1].Int() || token == 0 {
		return false, err
	} else if !s.user().Has(holder) {
		return false, pgerr.New(pgerr.InsufficientPrivilege, `permission denied for lease "%s"`, args[0].Str())
	}
	return true, nil
}

func renewLease(s *Session, args []types.Value) (types.Value, error) {
	ttl, err := leaseTTL(args[2])
	if err != nil {
		return types.Null, err
	}
	if current, err := s.holdsLease(args); !current {
		return types.NewBool(false), err
	}
	renewed, err := s.db().Leases().Renew(args[0].Str(), args[1].Int(), ttl)
	return types.NewBool(renewed), err
}

// checkLease is not strict: a refused acquire gives a NULL token, and checking
// that must not let the transaction through unfenced.
func checkLease(s *Session, args []types.Value) (types.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "a lease's name and token must not be null")
	}
	return types.NewBool(true), s.tx.txn.CheckLease(args[0].Clone().Str(), args[1].Int())
}
