package main

import (
	"context"
	"fmt"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// In the stock workload, each client takes one item from the same row and keeps its transaction open for 5 ms.
const (
	stockTable = "CREATE TABLE stock (id int PRIMARY KEY, n bigint NOT NULL CHECK (n >= 0)); INSERT INTO stock VALUES (1, 0)"
	reservable = "ALTER TABLE stock ALTER n SET (txdb.reservable = true)"
	takeOne    = `BEGIN;
UPDATE stock SET n = n - 1 WHERE id = 1;
\sleep 5 ms
COMMIT;`
	// ample is more than a round can sell.
	ample = 1_000_000_000
	// lastItems is what the clients compete for after a round. Each asks for rushTries, and rolls back a quarter of them.
	lastItems, rushTries = 100, 8
	rushTable            = `CREATE TABLE sale (client int); CREATE FUNCTION buy(client int) RETURNS void LANGUAGE plpgsql AS $$
		BEGIN
			UPDATE stock SET n = n - 1 WHERE id = 1;
			INSERT INTO sale VALUES (client);
		EXCEPTION WHEN check_violation THEN
		END $$`
	rushScript = `\set quarter random(1, 4)
BEGIN;
SELECT buy(:client_id);
\sleep 5 ms
\if :quarter = 1
ROLLBACK;
\else
COMMIT;
\endif`
)

// stockRound is round for that workload. It fails unless the stock accounts for every sale, in the round and in a rush for its last items.
func (b *bench) stockRound(ctx context.Context, w workload, server *harness.Server, dir string) (s sample, err error) {
	url := server.URL("postgres")
	var isTxdb bool
	if err := harness.QueryRow(ctx, url, "SELECT current_setting('txdb.serializable', true) IS NOT NULL", &isTxdb); err != nil {
		return s, err
	}
	setup := "DROP TABLE IF EXISTS stock, sale; DROP FUNCTION IF EXISTS buy; " + stockTable + "; " + rushTable
	if isTxdb {
		setup += "; " + reservable
	}
	if err := harness.Exec(ctx, url, fmt.Sprintf("%s; UPDATE stock SET n = %d", setup, ample)); err != nil {
		return s, err
	}
	s, sold, err := b.pgbenchRound(ctx, w, server, dir)
	if err != nil {
		return s, err
	}
	var remaining int
	if err := harness.QueryRow(ctx, url, "SELECT n FROM stock", &remaining); err != nil {
		return s, err
	}
	if remaining != ample-sold {
		return s, fmt.Errorf("%d items were sold, but the stock fell by %d", sold, ample-remaining)
	}
	return s, b.rush(ctx, server, dir)
}

// rush has the clients ask for more than there is.
func (b *bench) rush(ctx context.Context, server *harness.Server, dir string) error {
	url := server.URL("postgres")
	if err := harness.Exec(ctx, url, fmt.Sprintf("UPDATE stock SET n = %d", lastItems)); err != nil {
		return err
	}
	script, err := writeScript(dir, rushScript)
	if err != nil {
		return err
	}
	_, err = b.postgres.Pgbench(ctx, server, "", "-n", "-c", fmt.Sprint(b.clients), "-t", fmt.Sprint(rushTries), "-f", script)
	if err != nil {
		return err
	}
	var sold, remaining int
	if err := harness.QueryRow(ctx, url, "SELECT (SELECT count(*) FROM sale), n FROM stock", &sold, &remaining); err != nil {
		return err
	}
	if remaining < 0 || sold+remaining != lastItems {
		return fmt.Errorf("of %d items, %d were sold and %d remain", lastItems, sold, remaining)
	}
	return nil
}
