package tests

import (
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/testutil/sqlgen"
)

func TestIndexesAndShardsChangeNoAnswer(t *testing.T) {
	one, three := start(t, txdb.Config{Shards: 1}), start(t, txdb.Config{Shards: 3})
	const statements = 150
	for seed := range uint64(8) {
		withRows, err := sqlgen.Compare(t.Context(), seed, statements,
			sqlgen.Server{Name: "no indexes", URL: one},
			sqlgen.Server{Name: "indexes", URL: one, Indexed: true},
			sqlgen.Server{Name: "three shards", URL: three, Indexed: true})
		must(t, err)
		if withRows < statements/4 {
			t.Errorf("seed %d: only %d statements returned rows", seed, withRows)
		}
	}
}
