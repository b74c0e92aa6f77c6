package deparse_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/testutil/golden"
)

// TestDeparse checks how the definitions in testdata are printed, and that the printed text defines the same thing again.
func TestDeparse(t *testing.T) {
	golden.Run(t, golden.Options{
		Setup: "testdata/schema.sql",
		Commands: map[string]golden.Command{
			"view":   roundTrip("CREATE VIEW v AS %s", "SELECT pg_get_viewdef('v')"),
			"pretty": roundTrip("CREATE VIEW v AS %s", "SELECT pg_get_viewdef('v', true)"),
			"check": roundTrip("ALTER TABLE t ADD CONSTRAINT c CHECK (%s)",
				"SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE conname = 'c'"),
		},
	})
}

// roundTrip returns a command that puts its SQL into the statement define, and outputs what the query show
// prints of it. It then defines that output in turn, and fails unless it is printed in the same way.
func roundTrip(define, show string) golden.Command {
	return func(ctx context.Context, conn *pgconn.PgConn, sql string) (string, error) {
		printed := func(sql string) (string, error) {
			return golden.Query(ctx, conn, "BEGIN; "+fmt.Sprintf(define, sql)+"; "+show+"; ROLLBACK")
		}
		first, err := printed(sql)
		if err != nil {
			return "", fmt.Errorf("defining it: %v", err)
		}
		second, err := printed(first)
		if err != nil || second != first {
			return "", fmt.Errorf("it is printed as\n%s\nand that as\n%s\nwith the error %v", first, second, err)
		}
		return first, nil
	}
}
