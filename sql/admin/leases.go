package admin

import (
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerLeases(reg registrar) {
	reg.action("txdb_lease_acquire(text, interval) int8", acquireLease)
	reg.action("txdb_lease_renew(text, int8, interval) bool", renewLease)
	reg.action("txdb_lease_release(text, int8) bool", releaseLease)
	reg.scalar("txdb_lease_check(text, int8) bool nullable", checkLease)
}

func leaseTTL(interval types.Value) (time.Duration, error) {
	ttl := datetime.Duration(interval.Interval().Seconds())
	if ttl <= 0 {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "a lease's time to live must be positive")
	}
	return ttl, nil
}

func acquireLease(c caller, args []types.Value) (types.Value, error) {
	ttl, err := leaseTTL(args[1])
	if err != nil {
		return types.Null, err
	}
	token, granted, err := c.db().Leases().Acquire(c.user().OID, args[0].Clone().Str(), ttl)
	if !granted {
		return types.Null, err
	}
	return types.NewInt(token), err
}

// holdsLease reports whether a name's latest token is the one given. Tokens are
// easy to guess, so it refuses a user without the privileges of the role that got it.
func (c caller) holdsLease(name string, token int64) (bool, error) {
	latest, holder, err := c.db().Leases().Latest(name)
	if err != nil || latest != token || token == 0 {
		return false, err
	}
	if !c.user().Has(holder) {
		return false, pgerr.New(pgerr.InsufficientPrivilege, `permission denied for lease "%s"`, name)
	}
	return true, nil
}

func renewLease(c caller, args []types.Value) (types.Value, error) {
	name, token := args[0].Str(), args[1].Int()
	ttl, err := leaseTTL(args[2])
	if err != nil {
		return types.Null, err
	}
	if holds, err := c.holdsLease(name, token); !holds {
		return types.NewBool(false), err
	}
	renewed, err := c.db().Leases().Renew(name, token, ttl)
	return types.NewBool(renewed), err
}

func releaseLease(c caller, args []types.Value) (types.Value, error) {
	name, token := args[0].Str(), args[1].Int()
	if holds, err := c.holdsLease(name, token); !holds {
		return types.NewBool(false), err
	}
	released, err := c.db().Leases().Release(name, token)
	return types.NewBool(released), err
}

// checkLease is not strict: a refused acquire gives a NULL token, and checking
// that must not let the transaction commit without a lease.
func checkLease(c caller, args []types.Value) (types.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "a lease's name and token must not be null")
	}
	return types.NewBool(true), c.Txn().CheckLease(args[0].Clone().Str(), args[1].Int())
}
