package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// retryPause keeps clients from flooding a server that is coming back.
const retryPause = 50 * time.Millisecond

// Interrupted reports whether an error of the connection means that the server has gone
// away or cannot serve at present. It says nothing of whether a commit took effect.
func (c *Conn) Interrupted(err error) bool {
	switch Code(err) {
	case statementCompletionUnknown, adminShutdown, crashShutdown, cannotConnectNow:
		return true
	case "":
		return err != nil && c.IsClosed() && !errors.Is(err, context.Canceled) && !pgconn.Timeout(err)
	}
	return false
}

// NothingRan reports whether an error says that the server refused a statement before running it.
func NothingRan(err error) bool { return Code(err) == cannotConnectNow }

// FromHost makes the connection try the hosts of the connection string from the nth on, wrapping around.
func FromHost(n int) Option {
	return func(c *pgconn.Config) {
		// A host has two attempts in a row if TLS is optional.
		attempts := append([]*pgconn.FallbackConfig{{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig}}, c.Fallbacks...)
		var starts []int
		for i, a := range attempts {
			if i == 0 || a.Host != attempts[i-1].Host || a.Port != attempts[i-1].Port {
				starts = append(starts, i)
			}
		}
		start := starts[n%len(starts)]
		attempts = slices.Concat(attempts[start:], attempts[:start])
		c.Host = attempts[0].Host
		c.Port = attempts[0].Port
		c.TLSConfig = attempts[0].TLSConfig
		c.Fallbacks = attempts[1:]
	}
}

// Reconnect is Connect at the sandbox's level, tried until the timeout.
func (b *Sandbox) Reconnect(ctx context.Context, options ...Option) (conn *Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	err = ctx.Err()
	for pause(ctx) {
		conn, err = b.Connect(ctx, b.Level, options...)
		if err == nil {
			return conn, nil
		}
	}
	return nil, fmt.Errorf("the server did not come back: %w", errors.Join(err, ctx.Err()))
}

// pause waits before another attempt, and reports whether there is time for one.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryPause):
		return true
	}
}
