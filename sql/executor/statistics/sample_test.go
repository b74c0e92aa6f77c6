package statistics

import (
	"encoding/binary"
	"errors"
	"log/slog"
	"math"
	"reflect"
	"testing"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func TestBatchesSampleWhatOneScanDoes(t *testing.T) {
	const rows = 3 * sampleRows
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := txn.Open(txn.Config{Memory: true, Shards: 3, CacheBytes: 24 << 20, Logger: slog.New(slog.DiscardHandler)})
	must(err)
	defer func() { must(db.Close()) }()
	client := db.NewClient(0)
	defer client.Close()
	tx := client.Begin(txn.Options{})
	defer tx.Rollback()
	view, err := tx.Statement()
	must(err)
	r := &catalog.Relation{FileNode: 7, Columns: make([]catalog.Column, 1)}
	for i := range int64(rows) {
		key := binary.BigEndian.AppendUint64(table.Prefix(r.FileNode), uint64(i))
		must(view.Put(txn.SlotOf(key), key, types.AppendValue(nil, types.NewInt(i))))
	}
	view.Close()

	whole := newSampler(r)
	must(whole.read(tx, math.MaxInt))
	for _, batch := range []int{1, 1000, sampleRows, rows} {
		s, batches := newSampler(r), 1
		for err = s.read(tx, batch); errors.Is(err, errMoreRows); err = s.read(tx, batch) {
			batches++
		}
		must(err)
		if want := (rows + batch - 1) / batch; s.rows != rows || batches != want {
			t.Errorf("read %d rows in %d batches of %d, want %d in %d", s.rows, batches, batch, rows, want)
		}
		if !reflect.DeepEqual(s.sample, whole.sample) {
			t.Errorf("batches of %d give another sample than one scan", batch)
		}
	}
}
