package session

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/txdb/txdb/internal/cluster"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

// verifyCheckEvery is how often a running verification looks for a cancel.
const verifyCheckEvery = 10 * time.Millisecond

func init() {
	registerView(catalog.SystemTable{Name: "txdb_nodes", View: true},
		"node int4, peer_address text, sql_address text, state text, arbiter bool, replicas int4, leaders int4", nodeRows)
	registerView(catalog.SystemTable{Name: "txdb_shards", View: true},
		"shard int4, slots int4, leader int4, replicas _int4, state text, applied int8", shardRows)
	builtins.Register(
		function("txdb_add_shard", nil, types.Int4, func(s *Session, _ []types.Value) (types.Value, error) {
			return s.changeCluster("txdb_add_shard", (*cluster.Admin).AddShard)
		}),
		function("txdb_remove_node", params(types.Text), types.Int4, func(s *Session, args []types.Value) (types.Value, error) {
			return s.changeCluster("txdb_remove_node", func(a *cluster.Admin) (int, error) { return a.Remove(args[0].Str()) })
		}),
		&builtins.Func{
			Name: "txdb_verify", Args: params(types.Bool), ArgNames: []string{"repair"}, Defaults: []types.Value{types.NewBool(false)},
			Result: types.RecordType, Volatility: builtins.Volatile,
			Columns: []types.Field{
				{Name: "shard", Type: types.Int4}, {Name: "node", Type: types.Int4}, {Name: "outcome", Type: types.Text},
				{Name: "entries", Type: types.Int8}, {Name: "range", Type: types.Text}, {Name: "detail", Type: types.Text},
			},
			Rows: func(c *builtins.Call, args []types.Value, emit emitFunc) error {
				return c.Env.(*Session).verifyCluster(args[0].Bool(), emit)
			},
		},
	)
}

// JoinCluster gives the sessions the cluster that their engine is the arbiter of. It must precede them all.
func (m *Manager) JoinCluster(admin *cluster.Admin) { m.cluster = admin }

func errFromReplicas() error {
	return pgerr.New(pgerr.CannotConnectNow, "the cluster's state is known only to its arbiter, and this node is answering from its own replicas")
}

func nodeRows(s *Session, add addRow) error {
	if s.db().Standby() {
		return errFromReplicas()
	} else if s.manager.cluster == nil {
		return nil
	}
	for _, n := range s.manager.cluster.Nodes() {
		add(n.Node, n.Address, when(n.SQLAddress != "", n.SQLAddress), n.State, n.Arbiter, n.Replicas, n.Leaders)
	}
	return nil
}

func shardRows(s *Session, add addRow) error {
	if s.db().Standby() {
		return errFromReplicas()
	} else if s.manager.cluster == nil {
		slots := make([]int, s.db().Shards())
		for slot := range storage.Slots {
			slots[s.db().ShardOf(txn.Place(slot))]++
		}
		for shard, count := range slots {
			add(shard, count, nil, nil, cluster.Ready)
		}
		return nil
	}
	for _, shard := range s.manager.cluster.Shards() {
		add(shard.Shard, shard.Slots, when(shard.Leader != 0, shard.Leader), arrayOf(shard.Replicas, func(node int) any { return node }), shard.State, shard.Applied)
	}
	return nil
}

func (s *Session) clusterAdmin(function string) (*cluster.Admin, error) {
	switch err := s.requireSuperuser(function); {
	case err != nil:
		return nil, err
	case s.db().Standby():
		return nil, errFromReplicas()
	case s.manager.cluster == nil:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "this server is one process, not a cluster").
			WithHint("Start it with --peer-listen and --peers to make it a cluster's first node.")
	}
	return s.manager.cluster, nil
}

// changeCluster takes effect at once, whatever becomes of the transaction.
func (s *Session) changeCluster(function string, change func(*cluster.Admin) (int, error)) (types.Value, error) {
	admin, err := s.clusterAdmin(function)
	if err != nil {
		return types.Null, err
	}
	number, err := change(admin)
	return toValue(number), err
}

func (s *Session) verifyCluster(repair bool, emit emitFunc) error {
	admin, err := s.clusterAdmin("txdb_verify")
	if err != nil {
		return err
	}
	var findings []cluster.Finding
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		var err error
		findings, err = admin.Verify(ctx, repair)
		done <- err
	}()
	for len(done) == 0 && err == nil {
		err = s.client.Sleep(verifyCheckEvery)
	}
	cancel()
	err = cmp.Or(err, <-done)
	for _, f := range findings {
		if err == nil {
			err = emit([]types.Value{
				toValue(f.Shard), toValue(f.Node), toValue(f.Outcome), toValue(f.Pairs),
				toValue(when(f.First != nil, s.describeRange(f.First, f.Last))), toValue(when(f.Detail != "", f.Detail)),
			})
		}
	}
	return err
}

func (s *Session) describeRange(first, last []byte) string {
	from, to := s.describeStored(first), s.describeStored(last)
	if from == to {
		return from
	}
	return from + " to " + to
}

// describeStored names a key of a shard's store.
func (s *Session) describeStored(encoded []byte) string {
	if len(encoded) == 0 {
		return ""
	} else if storage.Compare(encoded, storage.FirstVersion) < 0 {
		return fmt.Sprintf("record %q", encoded[1:len(encoded)-1])
	}
	key, _ := storage.SplitVersioned(encoded)
	if name, text := table.DescribeKey(s.manager.engine.Catalog(), key); name != "" {
		return strings.TrimSpace(name + " " + text)
	}
	return fmt.Sprintf("key %x", key)
}
