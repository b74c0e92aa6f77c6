//go:build conformance

package conformance

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
	"github.com/txdb/txdb/internal/testutil/pubsub"
)

// startLogicalPostgres starts one that can publish, and whose subscriptions retry at once.
func startLogicalPostgres(t *testing.T) *harness.Server {
	return startPostgres(t, "wal_level=logical", "wal_retrieve_retry_interval=50ms")
}

// TestSubscriptionScripts has PostgreSQL and txdb feed each other, and shows the scripts to be right by having PostgreSQL feed itself.
func TestSubscriptionScripts(t *testing.T) {
	scripts, err := filepath.Glob("../subscriptions/*.txt")
	must(t, err)
	play := func(t *testing.T, source, subscriber *harness.Server, isTxdb bool) {
		for _, script := range scripts {
			name := strings.TrimSuffix(filepath.Base(script), ".txt")
			t.Run(name, func(t *testing.T) {
				for _, server := range []*harness.Server{source, subscriber} {
					execute(t, server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
					execute(t, server, "CREATE DATABASE "+name)
				}
				pubsub.Play(t, script, source.URL(name), subscriber.URL(name), isTxdb)
			})
		}
	}
	source, sink := startLogicalPostgres(t), startLogicalPostgres(t)
	t.Run("postgres", func(t *testing.T) { play(t, source, sink, false) })
	onShards(t, []int{3}, func(t *testing.T, txdb *harness.Server) {
		t.Run("in", func(t *testing.T) { play(t, source, txdb, true) })
		t.Run("out", func(t *testing.T) { play(t, txdb, sink, false) })
	})
}

func TestClientSubscriptions(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.compare(t, "described", func(d database) string {
			d.psql(`CREATE SUBSCRIPTION s CONNECTION 'dbname=none' PUBLICATION p, "Q" WITH (connect = false, slot_name = NONE, binary,
				streaming = on, disable_on_error, password_required = false, run_as_owner, origin = none, synchronous_commit = local);
				COMMENT ON SUBSCRIPTION s IS 'note'`)
			return d.psql("\\dRs\n\\dRs+") + d.dump()
		})
	})
}
