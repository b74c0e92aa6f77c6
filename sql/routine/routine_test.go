package routine_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/testutil/golden"
)

func TestScripts(t *testing.T) {
	golden.Run(t, golden.Options{Shards: 3, Commands: map[string]golden.Command{"context": errorContext}})
}

// errorContext prints where a statement's error arose.
func errorContext(ctx context.Context, conn *pgconn.PgConn, sql string) (string, error) {
	_, err := conn.Exec(ctx, sql).ReadAll()
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return "", fmt.Errorf("want an error from the server, got %w", err)
	}
	text := fmt.Sprintf("%s %s\n", e.Code, e.Message)
	if e.InternalQuery != "" {
		text += fmt.Sprintf("at %d of: %s\n", e.InternalPosition, e.InternalQuery)
	}
	return text + e.Where + "\n", nil
}
