//go:build conformance

package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/txdb/txdb/internal/testutil/harness"
)

const (
	accounts, openingBalance = 200, 1000
	// A teller audits once in this many turns.
	auditOdds      = 10
	tellersPerNode = 2
)

type outcome int

const (
	unknown outcome = iota
	acknowledged
	aborted
)

// bank moves money between accounts on all shards. Each transfer adds a row to a
// ledger, which must agree with the balances and with what the tellers were told.
// Transfers lock in one order at READ COMMITTED, so only a fault can make one fail.
type bank struct {
	t *testing.T

	mu       sync.Mutex
	outcomes []outcome     // by transfer
	latest   int           // an acknowledged transfer, which every later read must see
	inDoubt  map[int]int64 // transaction ids, by transfer, whose outcome is still to be asked for
	commits  map[*harness.Node]int
	failures map[*harness.Node][]error
}

func openBank(t *testing.T, c *harness.Cluster) *bank {
	connect(t, c).do(fmt.Sprintf(`CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
		CREATE TABLE ledger (id int PRIMARY KEY, source int NOT NULL, target int NOT NULL, amount int NOT NULL);
		INSERT INTO accounts SELECT id, %d FROM generate_series(0, %d) id; INSERT INTO ledger VALUES (0, 0, 0, 0)`, openingBalance,
		accounts-1))
	return &bank{t: t, outcomes: []outcome{acknowledged}, inDoubt: map[int]int64{}}
}

// serve runs tellers on the nodes. Its result lets them finish, and returns the errors that each node gave.
func (b *bank) serve(nodes []*harness.Node) (stop func() map[*harness.Node][]error) {
	b.commits = map[*harness.Node]int{}
	b.failures = map[*harness.Node][]error{}
	open, closeUp := context.WithCancel(context.Background())
	var tellers sync.WaitGroup
	for _, node := range nodes {
		for range tellersPerNode {
			tellers.Go(func() { b.work(open, node, b.teller) })
		}
		tellers.Go(func() { b.work(open, node, b.customer) })
	}
	return func() map[*harness.Node][]error {
		closeUp()
		tellers.Wait()
		return b.failures
	}
}

// turn is one piece of a client's work.
type turn func(context.Context, *pgx.Conn, *harness.Node) error

func (b *bank) work(open context.Context, node *harness.Node, next turn) {
	for open.Err() == nil {
		err := b.shift(open, node, next)
		if err == nil {
			return
		}
		b.mu.Lock()
		b.failures[node] = append(b.failures[node], err)
		b.mu.Unlock()
		if code := sqlState(err); errors.Is(err, context.DeadlineExceeded) ||
			code != "" && code != "40001" && code != "40003" && code != "57P01" && code != "57P03" {
			b.t.Errorf("%s: %v", node.Name, err)
			return
		}
		time.Sleep(20 * time.Millisecond) // spares a node that is coming back
	}
}

// shift works on one connection until an error.
func (b *bank) shift(open context.Context, node *harness.Node, next turn) error {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	conn, err := pgx.Connect(ctx, node.URL("postgres"))
	cancel()
	if err != nil {
		return err
	}
	defer func() { _ = conn.PgConn().Conn().Close() }()
	for err == nil && open.Err() == nil {
		ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
		err = next(ctx, conn, node)
		cancel()
	}
	return err
}

func (b *bank) teller(ctx context.Context, conn *pgx.Conn, node *harness.Node) error {
	if rand.IntN(auditOdds) == 0 {
		return cmp.Or(b.audit(ctx, conn, node), b.resolveDoubts(ctx, conn))
	}
	return b.transfer(ctx, conn, node)
}

// customer only reads, so it goes on asking a node that is cut off. It looks up the latest transfer, or some earlier one.
func (b *bank) customer(ctx context.Context, conn *pgx.Conn, node *harness.Node) error {
	time.Sleep(5 * time.Millisecond) // leaves the processor to the tellers
	b.mu.Lock()
	id := b.latest - rand.IntN(2)*rand.IntN(b.latest+1)
	told := b.outcomes[id]
	b.mu.Unlock()
	var found bool
	err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM ledger WHERE id = $1)", id).Scan(&found)
	if err == nil && told != unknown && found != (told == acknowledged) {
		b.t.Errorf("%s: transfer %d is in the ledger: %t; its teller was told otherwise", node.Name, id, found)
	}
	if code := sqlState(err); code == "40001" || code == "40003" {
		b.t.Errorf("%s: a read outside a block gives %v", node.Name, err)
	}
	return err
}

func (b *bank) audit(ctx context.Context, conn *pgx.Conn, node *harness.Node) error {
	b.mu.Lock()
	latest := b.latest
	b.mu.Unlock()
	var total int
	var fresh bool
	err := conn.QueryRow(ctx, "SELECT sum(balance), EXISTS (SELECT FROM ledger WHERE id = $1) FROM accounts", latest).Scan(&total, &fresh)
	if err == nil && (total != accounts*openingBalance || !fresh) {
		b.t.Errorf("%s: the balances add up to %d; the acknowledged transfer %d is visible: %t", node.Name, total, latest, fresh)
	}
	return err
}

// resolveDoubts takes the word of txid_status for an outcome, which the ledger must then bear out.
func (b *bank) resolveDoubts(ctx context.Context, conn *pgx.Conn) error {
	b.mu.Lock()
	inDoubt := maps.Clone(b.inDoubt)
	b.mu.Unlock()
	for id, xid := range inDoubt {
		var status string
		if err := conn.QueryRow(ctx, "SELECT txid_status($1)", xid).Scan(&status); err != nil {
			return err
		}
		if result, final := map[string]outcome{"committed": acknowledged, "aborted": aborted}[status]; final {
			b.mu.Lock()
			b.outcomes[id] = result
			delete(b.inDoubt, id)
			b.mu.Unlock()
		}
	}
	return nil
}

// transfer takes turns between a transaction block and one batch that commits by itself.
func (b *bank) transfer(ctx context.Context, conn *pgx.Conn, node *harness.Node) (err error) {
	b.mu.Lock()
	id := len(b.outcomes)
	b.outcomes = append(b.outcomes, unknown)
	b.mu.Unlock()
	source := rand.IntN(accounts - 1)
	target, amount := source+1+rand.IntN(accounts-1-source), rand.IntN(201)-100
	var batch pgx.Batch
	batch.Queue("UPDATE accounts SET balance = balance - $2 WHERE id = $1", source, amount)
	batch.Queue("UPDATE accounts SET balance = balance + $2 WHERE id = $1", target, amount)
	batch.Queue("INSERT INTO ledger VALUES ($1, $2, $3, $4)", id, source, target, amount)
	commitSent := id%2 == 0
	var xid int64
	if commitSent {
		err = conn.SendBatch(ctx, &batch).Close()
	} else {
		err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			for _, statement := range batch.QueuedQueries {
				if _, err := tx.Exec(ctx, statement.SQL, statement.Arguments...); err != nil {
					return err
				}
			}
			err := tx.QueryRow(ctx, "SELECT txid_current()").Scan(&xid)
			commitSent = err == nil
			return err
		})
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if code := sqlState(err); err == nil {
		b.outcomes[id] = acknowledged
		b.latest = id
		b.commits[node]++
	} else if !commitSent || code == "40001" || code == "57P03" {
		b.outcomes[id] = aborted
	} else if xid != 0 {
		b.inDoubt[id] = xid
	}
	return err
}

// awaitTransfers waits until each of the nodes has acknowledged some more.
func (b *bank) awaitTransfers(ctx context.Context, nodes []*harness.Node) error {
	const more = 10
	count := func(node *harness.Node) int {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.commits[node]
	}
	wanted := map[*harness.Node]int{}
	for _, node := range nodes {
		wanted[node] = count(node) + more
	}
	return harness.Await(ctx, func(context.Context) error {
		for node, want := range wanted {
			if count(node) < want {
				return fmt.Errorf("%s acknowledges no transfers", node.Name)
			}
		}
		return nil
	})
}

// reconcile checks the books while no teller works. What it finds of an unknown transfer is binding from then on.
func (b *bank) reconcile(t *testing.T, c *harness.Cluster) {
	s := connect(t, c)
	s.do("BEGIN ISOLATION LEVEL SNAPSHOT")
	var id, source, target, amount int
	recorded, moved := make([]bool, len(b.outcomes)), make([]int, accounts)
	s.forEach("TABLE ledger", []any{&id, &source, &target, &amount}, func() {
		recorded[id] = true
		moved[source] -= amount
		moved[target] += amount
	})
	var balance, seen int
	s.forEach("TABLE accounts", []any{&id, &balance}, func() {
		seen++
		if balance != openingBalance+moved[id] {
			t.Errorf("account %d holds %d, and the ledger says %d", id, balance, openingBalance+moved[id])
		}
	})
	s.do("COMMIT")
	if seen != accounts {
		t.Errorf("%d accounts are left", seen)
	}
	doubts := 0
	for id, told := range b.outcomes {
		switch found := map[bool]outcome{true: acknowledged, false: aborted}[recorded[id]]; {
		case told == unknown:
			doubts++
			b.outcomes[id] = found
		case told == acknowledged && found != told:
			t.Errorf("transfer %d was committed, and is lost", id)
		case found != told:
			t.Errorf("transfer %d was aborted, and is in the ledger", id)
		}
	}
	t.Logf("%d transfers so far; %d more had an unknown outcome", len(b.outcomes), doubts)
}

func (s session) forEach(sql string, into []any, row func()) {
	s.t.Helper()
	rows, _ := s.Query(s.t.Context(), sql) // the rows have the error
	_, err := pgx.ForEachRow(rows, into, func() error { row(); return nil })
	must(s.t, err)
}
