package tests

import (
	"log/slog"
	"testing"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/types"
)

func init() {
	builtins.Register(&builtins.Func{Name: "test_panic", Result: types.Int4, Volatility: builtins.Volatile,
		Eval: func(*builtins.Call, []types.Value) (types.Value, error) { panic("a bug") }})
}

func TestPanicEndsOneConnection(t *testing.T) {
	playAll(t, txdb.Config{Logger: slog.New(slog.DiscardHandler)}, map[string]string{
		"in a write": `
			a: BEGIN; DELETE FROM t WHERE k = 1
			b: UPDATE t SET v = v + 1 WHERE k = 1 RETURNING v => waits
			a: UPDATE t SET v = test_panic() => XX000
			b: => 11
			b: DROP TABLE t`,
		"in a cursor": `
			a: BEGIN; DECLARE c CURSOR FOR SELECT test_panic() FROM t FOR UPDATE; FETCH c => XX000
			b: DROP TABLE t`,
	})
}
