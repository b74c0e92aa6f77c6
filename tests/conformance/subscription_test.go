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

// TestSubscriptionScripts has PostgreSQL feed txdb, and shows the scripts to be right by having it feed itself.
func TestSubscriptionScripts(t *testing.T) {
	scripts, err := filepath.Glob("../subscriptions/*.txt")
	must(t, err)
	source := startLogicalPostgres(t)
	play := func(t *testing.T, subscriber *harness.Server, isTxdb bool) {
		for _, script := range scripts {
			name := strings.TrimSuffix(filepath.Base(script), ".txt")
			t.Run(name, func(t *testing.T) {
				execute(t, source, "DROP DATABASE IF EXISTS "+name)
				execute(t, source, "CREATE DATABASE "+name)
				execute(t, subscriber, "CREATE DATABASE "+name)
				pubsub.Play(t, script, source.URL(name), subscriber.URL(name), isTxdb)
			})
		}
	}
	t.Run("postgres", func(t *testing.T) { play(t, startLogicalPostgres(t), false) })
	onShards(t, []int{3}, func(t *testing.T, txdb *harness.Server) { play(t, txdb, true) })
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
