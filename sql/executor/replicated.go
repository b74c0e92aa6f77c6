package executor

// This file has what a subscription's worker needs in order to apply a row without planning anything.

import (
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/types"
)

// PrepareReplicated prepares a statement as bind.Replicated describes it.
func (c *Conn) PrepareReplicated(sql string, params []*types.Type) (*Statement, error) {
	parsed, err := parser.Parse(sql)
	if err != nil {
		return nil, err
	}
	s := &Statement{conn: c, bind: func(ctx bind.Context) (*plan.Statement, error) { return bind.Replicated(ctx, parsed[0].Stmt, params) }}
	return s, s.rebind()
}

// RunReplicated runs such a statement by its generic plan, and reports whether it wrote a row.
func (c *Conn) RunReplicated(s *Statement, params []types.Value) (wrote bool, _ error) {
	run, err := c.startInternal(s, params, false)
	if err != nil {
		return false, err
	}
	defer run.Close()
	tag, err := run.Rows(nil)
	return tag.Rows > 0, err
}

// KeptPath remembers how names resolved under some settings. A plan is good only for the
// very path that it was made with, so whoever switches back and forth must keep the paths.
type KeptPath struct {
	settings *Settings
	path     *catalog.Path
}

// RunRestricted runs work as an operation that acts as an owner. activate puts its settings in force, and restore the earlier ones.
func (c *Conn) RunRestricted(inner *KeptPath, activate, restore func(), work func() error) error {
	outer := KeptPath{path: c.Catalog(), settings: c.settings}
	activate()
	c.resumePath(inner)
	c.restricted++
	defer func() {
		c.restricted--
		restore()
		c.resumePath(&outer)
	}()
	return work()
}

// resumePath follows a change of the settings, by a kept path if that is still right.
func (c *Conn) resumePath(kept *KeptPath) {
	c.settings = c.session.Settings()
	if kept.settings != c.settings || kept.path.Snapshot != c.path.Snapshot {
		c.setPath(c.path.Snapshot)
		*kept = KeptPath{c.settings, c.path}
	}
	c.path = kept.path
	c.version++
}

// SubscriptionWatcher is told of each committed change of a subscription. Either state may be nil. It must not block.
type SubscriptionWatcher func(before, after *catalog.Subscription)

// WatchSubscriptions sets the engine's one watcher.
func (e *Engine) WatchSubscriptions(watch SubscriptionWatcher) { e.watcher.Store(&watch) }

func (e *Engine) reportSubscriptions(before, after *catalog.Snapshot, records []catalog.Record) {
	watch := e.watcher.Load()
	for _, record := range records {
		if oid, ok := record.ObjectOID(); ok && watch != nil && before.Subscription(oid) != after.Subscription(oid) {
			(*watch)(before.Subscription(oid), after.Subscription(oid))
		}
	}
}

func (s *services) RestartSubscriber(sub *catalog.Subscription) { s.session.RestartSubscriber(sub) }
func (s *services) BeforeChange() error                         { return s.session.BeforeChange() }
