package harness

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Patience is how long a cluster may take over anything before it counts as stuck.
const Patience = time.Minute

// Await repeats a check until it passes, and after Patience returns its last error.
func Await(ctx context.Context, check func(context.Context) error) (last error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", last)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// QueryRow scans one row on a new connection.
func QueryRow(ctx context.Context, url, sql string, into ...any) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }() // the answer is in
	return conn.QueryRow(ctx, sql).Scan(into...)
}

// Exec runs statements on a new connection.
func Exec(ctx context.Context, url, sql string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }() // the answer is in
	_, err = conn.Exec(ctx, sql)
	return err
}
