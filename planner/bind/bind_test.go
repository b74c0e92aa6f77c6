package bind_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/testutil/golden"
)

// TestBind checks the names and types that the statements in testdata resolve to, and the errors of those that do not resolve.
func TestBind(t *testing.T) {
	golden.Run(t, golden.Options{Setup: "testdata/schema.sql", Commands: map[string]golden.Command{"bind": describe}})
}

// describe prepares a statement without running it, and lists its parameters and its result columns.
func describe(ctx context.Context, conn *pgconn.PgConn, sql string) (string, error) {
	statement, err := conn.Prepare(ctx, "", sql, nil)
	if err != nil {
		return "", err
	}
	var lines []string
	for i, oid := range statement.ParamOIDs {
		lines = append(lines, fmt.Sprintf("SELECT '$%d ' || format_type(%d, NULL)", i+1, oid))
	}
	for _, field := range statement.Fields {
		lines = append(lines, fmt.Sprintf("SELECT '%s ' || format_type(%d, %d)", field.Name, field.DataTypeOID, field.TypeModifier))
	}
	return golden.Query(ctx, conn, strings.Join(lines, "; "))
}
