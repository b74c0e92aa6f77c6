package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/cluster"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/systable"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

// The functions that change a cluster take effect at once, whatever becomes of the transaction.
func registerCluster(reg registrar) {
	reg.view("txdb_nodes", "node:int4 peer_address:text sql_address:text state:text arbiter:bool replicas:int4 leaders:int4", nodeRows)
	reg.view("txdb_shards", "shard:int4 slots:int4 leader:int4 replicas:_int4 state:text applied:int8", shardRows)
	reg.action("txdb_add_shard() int4", addShard)
	reg.action("txdb_remove_shard() int4", removeShard)
	reg.action("txdb_remove_shard(int4) int4", removeShard)
	reg.action("txdb_remove_node(text) int4", removeNode)

	columns := reg.columns("shard:int4 node:int4 outcome:text entries:int8 range:text detail:text")
	reg.set("txdb_verify(repair bool=false) record", func(c caller, args []types.Value, emit function.Emit) error {
		return c.verifyCluster(args[0].Bool(), func(r row) error { return emit(columns.Values(r)) })
	}, columns.Fields...)
}

func errStandby() error {
	return pgerr.New(pgerr.CannotConnectNow,
		"the cluster's state is known only to its arbiter, and this node is answering from its own replicas")
}

func nodeRows(c caller, add func(row)) error {
	admin := c.Server().Cluster()
	if c.db().Standby() && admin.Outage() == nil {
		return errStandby()
	}
	if admin == nil {
		return nil
	}
	for _, n := range admin.Nodes() {
		add(row{
			"node": n.Node, "peer_address": n.Address, "sql_address": nullIfZero(n.SQLAddress), "state": n.State,
			"arbiter": n.IsSQLLeader, "replicas": n.Replicas, "leaders": n.Leaders,
		})
	}
	return nil
}

func shardRows(c caller, add func(row)) error {
	admin := c.Server().Cluster()
	if c.db().Standby() && admin.Outage() == nil {
		return errStandby()
	}
	if admin == nil {
		localShardRows(c.db(), add)
		return nil
	}
	for _, s := range admin.Shards() {
		add(row{
			"shard": s.Shard, "slots": s.Slots, "leader": nullIfZero(s.Leader),
			"replicas": systable.Array(types.Int4, s.Replicas), "state": s.State, "applied": s.Applied,
		})
	}
	return nil
}

// localShardRows describes the shards of a server that is one process.
func localShardRows(db *txn.DB, add func(row)) {
	slots := make([]int, db.Shards())
	for slot := range storage.Slots {
		slots[db.ShardOf(txn.Place(slot))]++
	}
	for shard, count := range slots {
		add(row{"shard": shard, "slots": count, "state": cluster.Ready})
	}
}

// clusterAdmin returns the cluster, if the user may change it with the named function.
func (c caller) clusterAdmin(name string) (*cluster.Admin, error) {
	if err := c.requireSuperuser(name); err != nil {
		return nil, err
	}
	if c.db().Standby() {
		return nil, errStandby()
	}
	admin := c.Server().Cluster()
	if admin == nil {
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "this server is one process, not a cluster").
			WithHint("Start it with --peer-listen and --peers to make it a cluster's first node.")
	}
	return admin, nil
}

func addShard(c caller, _ []types.Value) (types.Value, error) {
	admin, err := c.clusterAdmin("txdb_add_shard")
	if err != nil {
		return types.Null, err
	}
	shard, err := admin.AddShard()
	return types.NewInt(int64(shard)), err
}

// removeShard takes the last shard unless it is given one.
func removeShard(c caller, args []types.Value) (types.Value, error) {
	admin, err := c.clusterAdmin("txdb_remove_shard")
	if err != nil {
		return types.Null, err
	}
	shard := c.db().Shards() - 1
	if len(args) > 0 {
		shard = int(args[0].Int())
	}
	err = admin.RemoveShard(shard, func() error { return refusePinnedTables(c.engine().Catalog(), shard) })
	return types.NewInt(int64(shard)), err
}

// refusePinnedTables keeps a removal from undoing a placement that somebody chose. A table
// that is pinned to the shard later moves with the rest.
func refusePinnedTables(cat *catalog.Snapshot, shard int) error {
	var names []string
	for r := range cat.Tables() {
		if r.Shard != nil && *r.Shard == shard {
			schema := cat.Schema(r.Parent)
			database := cat.Object(schema.Parent).Head()
			names = append(names, types.QuoteIdent(database.Name)+"."+types.QuoteIdent(schema.Name)+"."+types.QuoteIdent(r.Name))
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	const maxNamed = 20
	return pgerr.New(pgerr.DependentObjectsStillExist, "cannot remove shard %d because %d table(s) are pinned to it", shard, len(names)).
		WithDetail("They include %s.", strings.Join(names[:min(len(names), maxNamed)], ", ")).
		WithHint("Move each with ALTER TABLE ... SET (shard = n), or spread it with ALTER TABLE ... RESET (shard).")
}

func removeNode(c caller, args []types.Value) (types.Value, error) {
	admin, err := c.clusterAdmin("txdb_remove_node")
	if err != nil {
		return types.Null, err
	}
	node, err := admin.Remove(args[0].Str())
	return types.NewInt(int64(node)), err
}

// cancelPoll is how often a running verification looks for a cancel.
const cancelPoll = 10 * time.Millisecond

func (c caller) verifyCluster(repair bool, emit func(row) error) error {
	admin, err := c.clusterAdmin("txdb_verify")
	if err != nil {
		return err
	}
	var findings []cluster.Finding
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		var err error
		findings, err = admin.Verify(ctx, repair)
		done <- err
	}()
	for len(done) == 0 && err == nil {
		err = c.Client().Sleep(cancelPoll)
	}
	stop()
	if err := cmp.Or(err, <-done); err != nil {
		return err
	}
	for _, f := range findings {
		err := emit(row{
			"shard": f.Shard, "node": f.Node, "outcome": f.Outcome, "entries": f.Pairs,
			"range": when(f.First != nil, c.describeRange(f.First, f.Last)), "detail": nullIfZero(f.Detail),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c caller) describeRange(first, last []byte) string {
	from, to := c.describeStoredKey(first), c.describeStoredKey(last)
	if from == to {
		return from
	}
	return from + " to " + to
}

// describeStoredKey names a key as Pebble has it.
func (c caller) describeStoredKey(encoded []byte) string {
	if len(encoded) == 0 {
		return ""
	}
	if storage.Compare(encoded, storage.FirstVersion) < 0 {
		return fmt.Sprintf("record %q", encoded[1:len(encoded)-1])
	}
	key, _ := storage.SplitVersioned(encoded)
	if name, text := table.DescribeKey(c.engine().Catalog(), key); name != "" {
		return strings.TrimSpace(name + " " + text)
	}
	return fmt.Sprintf("key %x", key)
}
