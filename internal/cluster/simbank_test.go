package cluster

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/txn"
)

// The simulated database is a bank on the real transaction layer. Each transfer
// changes two balances and adds a row to a ledger.
const (
	balances, ledger = 1, 2
	accounts         = 12
	// A transfer from this account, or from every fourth after it, records its outcome. So it commits in two rounds.
	twoRoundAccount = 3
	// The load leaves these two accounts of shard 0 alone, and all later ones. So no outage puts them in doubt.
	spareAccount, spareTwoRoundAccount = 12, 15
)

func prefixOf(table uint32) []byte { return binary.BigEndian.AppendUint32([]byte{2}, table) }

func keyOf(table uint32, id int) []byte {
	return binary.BigEndian.AppendUint64(prefixOf(table), uint64(id))
}

// placeOf puts id on shard id%3 of three shards, in slots of which a new shard takes some.
func placeOf(id int) txn.Place { return txn.Place(id%3 + id/3*87%1020) }

func toJSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // the types are plain data
	}
	return encoded
}

type transfer struct {
	ID, From, To, Amount int
	Memo                 string `json:",omitempty"`
}

// largeAccount is the one whose transfers have a memo, which makes their batches go in pieces.
const largeAccount = 5

func memoOf(id int) string { return strings.Repeat(fmt.Sprintf("%8d", id), simPieceBytes*5/8) }

// order is a transfer, or else asks for the books.
type order struct {
	Transfer *transfer
	AsOf     time.Time
	Shard    *int // asks only for the part of the ledger that is on one of three shards
}

type books struct {
	Failure  string
	Balances map[int]int
	Ledger   map[int]transfer
}

// unbalanced reports a transfer that is there only in part.
func (b books) unbalanced() error {
	want := map[int]int{}
	for _, t := range b.Ledger {
		if t.Memo != "" && t.Memo != memoOf(t.ID) {
			return fmt.Errorf("the memo of transfer %d is garbled", t.ID)
		}
		want[t.From] -= t.Amount
		want[t.To] += t.Amount
	}
	for id := range 2 * accounts {
		if b.Balances[id] != want[id] {
			return fmt.Errorf("account %d holds %d, and the ledger says %d", id, b.Balances[id], want[id])
		}
	}
	return nil
}

// bankEngine answers one order on each link.
type bankEngine struct {
	db      *txn.DB
	pids    atomic.Int32
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex
	tellers sync.WaitGroup
}

func openBank(dir *storage.Dir, admin *Admin) (*bankEngine, error) {
	db, err := txn.Open(txn.Config{
		Replicas: dir, Standby: admin.OnStandby(), CacheBytes: 1 << 20, History: time.Second, Logger: slog.New(slog.DiscardHandler),
	})
	h := &bankEngine{db: db}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h, err
}

func (h *bankEngine) Serve(l link.Link) {
	defer l.Close()
	h.mu.Lock()
	if h.ctx.Err() != nil {
		h.mu.Unlock()
		return
	}
	h.tellers.Add(1)
	h.mu.Unlock()
	defer h.tellers.Done()
	defer context.AfterFunc(h.ctx, l.Close)()
	var o order
	if message, err := l.Recv(); err == nil && json.Unmarshal(message, &o) == nil && l.Send(toJSON(h.run(o))) == nil {
		_, _ = l.Recv()
	}
}

func (h *bankEngine) run(o order) (b books) {
	client := h.db.NewClient(h.pids.Add(1))
	defer client.Close()
	t := client.Begin(txn.Options{Level: txn.Serializable, AsOf: o.AsOf})
	view, err := t.Statement()
	if err == nil {
		switch {
		case o.Transfer != nil:
			err = move(view, *o.Transfer)
		case o.Shard != nil:
			b.Ledger, err = scan[transfer](view, ledger, placeOf(*o.Shard))
		default:
			b, err = read(view)
		}
		view.Close()
	}
	if err == nil && o.Transfer != nil && o.Transfer.From%4 == twoRoundAccount {
		_, err = t.XID()
	}
	if err == nil {
		err = t.Commit()
	}
	t.Rollback()
	if err != nil {
		return books{Failure: err.Error()}
	}
	return b
}

func move(v *txn.View, t transfer) error {
	for _, change := range [][2]int{{t.From, -t.Amount}, {t.To, t.Amount}} {
		place, key := placeOf(change[0]), keyOf(balances, change[0])
		e, found, err := v.Get(place, key, true)
		if err == nil && found {
			var balance int
			_ = json.Unmarshal(e.Value, &balance)
			_, _, err = v.LockRow(e.Ref, txn.ForUpdate, txn.Wait)
			if err == nil {
				err = v.Update(e.Ref, toJSON(balance+change[1]), false)
			}
		} else if err == nil {
			err = insert(v, place, key, change[1])
		}
		if err != nil {
			return err
		}
	}
	if t.changesCatalog() {
		if err := v.Put(txn.Pinned(0), catalogKeyOf(t.ID), []byte{1}); err != nil {
			return err
		}
	}
	return insert(v, placeOf(t.ID), keyOf(ledger, t.ID), t)
}

func insert(v *txn.View, place txn.Place, key []byte, value any) error {
	duplicate, err := v.Insert(place, key, toJSON(value))
	if duplicate {
		return errors.New("duplicate key")
	}
	return err
}

func read(v *txn.View) (b books, err error) {
	b.Balances, err = scan[int](v, balances, txn.Everywhere)
	if err == nil {
		b.Ledger, err = scan[transfer](v, ledger, txn.Everywhere)
	}
	return b, err
}

func scan[T any](v *txn.View, table uint32, place txn.Place) (map[int]T, error) {
	rows := map[int]T{}
	span := txn.Span{Place: place, Start: prefixOf(table), End: prefixOf(table + 1), Reverse: table == balances}
	return rows, v.Scan(span, func(e txn.Entry) error {
		var row T
		id, err := int(binary.BigEndian.Uint64(e.Key[5:])), json.Unmarshal(e.Value, &row)
		if _, twice := rows[id]; twice {
			panic(fmt.Sprintf("row %d of table %d is on two shards", id, table))
		}
		rows[id] = row
		return err
	})
}

func (h *bankEngine) HandBack(context.Context)          {}
func (h *bankEngine) Serves(moment mvcc.Timestamp) bool { return h.db.Serves(moment) }

func (h *bankEngine) Close() error {
	h.mu.Lock()
	h.cancel()
	h.mu.Unlock()
	h.tellers.Wait()
	return h.db.Close()
}

// placeOrder puts an order on a link, and closes it.
func placeOrder(l link.Link, o order) (b books, err error) {
	defer l.Close()
	if err := l.Send(toJSON(o)); err != nil {
		return b, err
	}
	message, err := l.Recv()
	if err == nil {
		err = json.Unmarshal(message, &b)
	}
	return b, err
}
