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

func TestStretchesSampleWhatOneScanDoes(t *testing.T) {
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
	r := &catalog.Relation{Store: 7, Columns: make([]catalog.Column, 1)}
	for i := range int64(rows) {
		key := binary.BigEndian.AppendUint64(table.Prefix(r.Store), uint64(i))
		must(view.Put(txn.SlotOf(key), key, types.AppendValue(nil, types.NewInt(i))))
	}
	view.Close()

	whole := newSampler(r)
	must(whole.read(tx, math.MaxInt))
	for _, stretch := range []int{1, 1000, sampleRows, rows} {
		s, stretches := newSampler(r), 1
		for err = s.read(tx, stretch); errors.Is(err, errMore); err = s.read(tx, stretch) {
			stretches++
		}
		must(err)
		if want := (rows + stretch - 1) / stretch; s.rows != rows || stretches != want {
			t.Errorf("read %d rows in %d stretches of %d, want %d in %d", s.rows, stretches, stretch, rows, want)
		}
		if !reflect.DeepEqual(s.sample, whole.sample) {
			t.Errorf("stretches of %d give another sample than one scan", stretch)
		}
	}
}
