//go:build conformance

package conformance

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/testutil/harness"
)

const (
	ledgerClients  = 16
	ledgerAccounts = 12
	ledgerKills    = 5
	// transfersPerKill is how many transfers are acknowledged before each kill.
	transfersPerKill = 400
)

// TestLedger runs pgledger, a double-entry ledger in PL/pgSQL, on three shards and kills the server under load.
func TestLedger(t *testing.T) {
	schema, err := os.ReadFile(filepath.Join(*suites, "schemas", "pgledger.sql"))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	var accounts, acknowledged []string
	for round := range ledgerKills + 1 {
		server, err := harness.StartTxdb(*binary, "--data", dir, "--shards", "3")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Kill)
		if round == 0 {
			execute(t, server, string(schema))
			execute(t, server, fmt.Sprintf(`SELECT array_agg(a.id) FROM generate_series(1, %d) AS n,
				pgledger_create_account('account ' || n, 'EUR') AS a`, ledgerAccounts), &accounts)
		}
		checkLedger(t, server, acknowledged)
		if round < ledgerKills {
			acknowledged = append(acknowledged, transferUntilKilled(t, server, accounts, round)...)
		}
	}
	t.Logf("%d acknowledged transfers survived %d kills", len(acknowledged), ledgerKills)
}

// transferUntilKilled returns the ids of the transfers that the server acknowledged.
func transferUntilKilled(t *testing.T, server *harness.Server, accounts []string, round int) (acknowledged []string) {
	ids := make(chan string)
	var clients sync.WaitGroup
	for client := range ledgerClients {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(uint64(round), uint64(client)))
			err := transfer(t.Context(), server, accounts, random, ids)
			if _, refused := errors.AsType[*pgconn.PgError](err); refused {
				t.Error(err)
			}
		})
	}
	go func() {
		clients.Wait()
		close(ids)
	}()
	for id := range ids {
		acknowledged = append(acknowledged, id)
		if len(acknowledged) == transfersPerKill {
			server.Kill()
		}
	}
	if len(acknowledged) < transfersPerKill {
		t.Fatalf("the clients stopped after %d transfers:\n%s", len(acknowledged), server.Log())
	}
	return acknowledged
}

// transfer moves money between random accounts until it fails.
func transfer(ctx context.Context, server *harness.Server, accounts []string, random *rand.Rand, ids chan<- string) error {
	conn, err := pgx.Connect(ctx, server.URL("postgres"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	for {
		pair := random.Perm(len(accounts))
		var id string
		err := conn.QueryRow(ctx, "SELECT id FROM pgledger_create_transfer($1, $2, $3)",
			accounts[pair[0]], accounts[pair[1]], 1+random.IntN(1000)).Scan(&id)
		if err != nil {
			return err
		}
		ids <- id
	}
}

// ledgerFaults holds queries that count the rows which break a rule of the ledger.
var ledgerFaults = map[string]string{
	"the balances do not add up to zero": `SELECT count(*) FROM (SELECT sum(balance) AS total FROM pgledger_accounts) WHERE total <> 0`,
	"an account differs from its entries": `SELECT count(*) FROM pgledger_accounts a
		WHERE (balance, version) <> (SELECT coalesce(sum(amount), 0), count(*) FROM pgledger_entries WHERE account_id = a.id)`,
	"a transfer lacks two entries that cancel": `SELECT count(*) FROM pgledger_transfers t
		WHERE (2, 0) <> (SELECT count(*), sum(amount) FROM pgledger_entries WHERE transfer_id = t.id)`,
	"an entry does not start from the balance before it": `SELECT count(*) FROM (SELECT account_previous_balance AS previous,
		lag(account_current_balance, 1, 0) OVER (PARTITION BY account_id ORDER BY account_version) AS before
		FROM pgledger_entries) WHERE previous <> before`,
}

func checkLedger(t *testing.T, server *harness.Server, acknowledged []string) {
	for fault, query := range ledgerFaults {
		var rows int
		execute(t, server, query, &rows)
		if rows > 0 {
			t.Errorf("%s: %d rows", fault, rows)
		}
	}
	var ids []string
	execute(t, server, "SELECT array_agg(id) FROM pgledger_transfers", &ids)
	stored := map[string]bool{}
	for _, id := range ids {
		stored[id] = true
	}
	for _, id := range acknowledged {
		if !stored[id] {
			t.Errorf("the acknowledged transfer %s is lost", id)
		}
	}
}
