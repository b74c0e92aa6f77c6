package tests

import (
	"flag"
	"slices"
	"strings"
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

var everydaySeeds = flag.Uint64("everyday-seeds", 1, "seeds for the tests of everyday queries")

func TestStrategiesChangeNoAnswer(t *testing.T) {
	one, three := start(t, txdb.Config{Shards: 1}), start(t, txdb.Config{Shards: 3})
	unseen := []string{
		"BitmapOr", "Incremental Sort", "Merge Append", "Merge Join", "Merge Left Join", "GroupAggregate", "Unique", "Index Only Scan",
		"Hash Left Join", "Hash Right Join", "LockRows",
	}
	see := func(plan string) {
		unseen = slices.DeleteFunc(unseen, func(name string) bool { return strings.Contains(plan, name) })
	}
	const queries = 600
	for seed := range *everydaySeeds {
		withRows, err := sqlgen.CompareEveryday(t.Context(), seed, queries,
			sqlgen.Server{Name: "plain", URL: one},
			sqlgen.Server{Name: "one shard", URL: one, Indexed: true, Plans: see},
			sqlgen.Server{Name: "three shards", URL: three, Indexed: true})
		must(t, err)
		if withRows < queries/2 {
			t.Errorf("seed %d: only %d queries returned rows", seed, withRows)
		}
	}
	if len(unseen) > 0 {
		t.Errorf("no plan had %q", unseen)
	}
}

func TestStrategiesLoseNoConflict(t *testing.T) {
	onShards(t, func(t *testing.T, shards int) {
		server := sqlgen.Server{Name: "txdb", URL: start(t, txdb.Config{Shards: shards}), Indexed: true}
		const queries = 200
		for seed := range *everydaySeeds {
			changed, err := sqlgen.CheckReadMarks(t.Context(), 2*seed+uint64(shards/2), queries, server)
			must(t, err)
			if changed < queries/20 {
				t.Errorf("seed %d: only %d results changed", seed, changed)
			}
		}
	})
}
