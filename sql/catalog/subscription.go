package catalog

import (
	"iter"
	"strconv"

	"github.com/txdb/txdb/sql/pgerr"
)

// Subscription applies another server's changes to the tables of a database, its Parent. How far it has
// come changes with every transaction, so that is not here but in the file node whose number is its OID.
type Subscription struct {
	Header
	Connection   string   `json:"connection"` // with its password
	Publications []string `json:"publications"`
	Slot         string   `json:"slot,omitempty"`
	// Tables may list some that have been dropped.
	Tables []SubscribedTable `json:"tables,omitempty"`
	// Skip, unless zero, is the finish LSN of a transaction to leave out.
	Skip uint64 `json:"skip,omitempty"`

	Enabled          bool `json:"enabled,omitempty"`
	Binary           bool `json:"binary,omitempty"`
	DisableOnError   bool `json:"disable_on_error,omitempty"`
	PasswordRequired bool `json:"password_required,omitempty"`
	RunAsOwner       bool `json:"run_as_owner,omitempty"`
	Failover         bool `json:"failover,omitempty"`
	OnlyLocal        bool `json:"only_local,omitempty"` // origin = none
	// These two change no result, and are recorded only. They are spelled as in pg_subscription.
	Streaming         string `json:"streaming"`
	SynchronousCommit string `json:"synchronous_commit"`
}

// SubscribedTable is a table that a subscription writes.
type SubscribedTable struct {
	OID OID `json:"oid"`
	// Copy is zero unless the table's existing rows are wanted. It differs each time that the table is added.
	Copy uint32 `json:"copy,omitempty"`
}

// Origin returns the name that marks the transactions which the subscription applies.
func (s *Subscription) Origin() string { return "pg_" + strconv.FormatUint(uint64(s.OID), 10) }

// Subscription returns the one with the given OID, or nil.
func (s *Snapshot) Subscription(oid OID) *Subscription {
	sub, _ := s.Object(oid).(*Subscription)
	return sub
}

// SubscriptionsOf returns those of a database, in the order of their names.
func (s *Snapshot) SubscriptionsOf(database OID) []*Subscription {
	return withPrefix[*Subscription](s, Name{database, SubscriptionNames, ""})
}

// Subscriptions yields those of all databases.
func (s *Snapshot) Subscriptions() iter.Seq[*Subscription] {
	return func(yield func(*Subscription) bool) {
		for _, database := range withPrefix[*Database](s, Name{Class: DatabaseNames}) {
			for _, sub := range s.SubscriptionsOf(database.OID) {
				if !yield(sub) {
					return
				}
			}
		}
	}
}

// ReplicationTarget returns the table that takes the changes of a publisher's, which is the one of the same name.
func (p *Path) ReplicationTarget(schema, name string) (*Relation, error) {
	r := p.Relation(p.Find(Name{p.Find(Name{p.Database, SchemaNames, schema}), RelationNames, name}))
	switch {
	case r == nil:
		return nil, pgerr.New(pgerr.UndefinedTable, `logical replication target relation "%s.%s" does not exist`, schema, name)
	case r.Kind != KindTable || r.Temporary:
		return nil, pgerr.New(pgerr.WrongObjectType, `cannot use relation "%s.%s" as logical replication target`, schema, name).
			WithDetail("Only permanent tables can be.")
	}
	return r, nil
}
