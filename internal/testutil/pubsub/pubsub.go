// Package pubsub plays scripts on a publisher and a subscriber, either of which may be txdb or PostgreSQL.
//
// A line is "step: SQL" or "step: SQL => outcome", and goes on in lines that start with a tab. An outcome is an
// SQLSTATE, or the last statement's rows as "1,a;2,b". Without one the SQL must succeed. The steps are:
//
//	pub, sub    run on the publisher or the subscriber
//	other       run on a second connection to the subscriber
//	until       repeat on the subscriber until the outcome is the given one
//	same        repeat on the subscriber until the outcome is the publisher's
//
// A step that starts with "txdb " is left out if the subscriber is PostgreSQL. $PUBLISHER stands for the connection string.
package pubsub

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// patience bounds a step. Only a failing test waits this long.
const patience = time.Minute

// Play runs the script in a file on two databases, given by their URLs.
func Play(t *testing.T, path, publisherURL, subscriberURL string, subscriberIsTxdb bool) {
	script, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	pub, sub := connect(t, publisherURL), connect(t, subscriberURL)
	conns := map[string]*pgconn.PgConn{"pub": pub, "sub": sub, "until": sub, "same": sub, "other": connect(t, subscriberURL)}
	for line := range strings.Lines(strings.NewReplacer("\n\t", " ", "$PUBLISHER", publisherURL).Replace(string(script))) {
		line, needsTxdb := strings.CutPrefix(strings.TrimSpace(line), "txdb ")
		if line == "" || line[0] == '#' || needsTxdb && !subscriberIsTxdb {
			continue
		}
		step, rest, _ := strings.Cut(line, ": ")
		sql, want, isChecked := strings.Cut(rest, " => ")
		if conns[step] == nil {
			t.Fatalf("unknown step: %s", line)
		}
		if step == "same" {
			want, err = run(t, pub, sql)
			if err != nil {
				t.Fatalf("%s: on the publisher: %v", line, err)
			}
			isChecked = true
		}
		got, err := run(t, conns[step], sql)
		repeats := step == "same" || step == "until"
		for deadline := time.Now().Add(patience); repeats && got != want && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
			got, err = run(t, conns[step], sql)
		}
		if isChecked && got != want || !isChecked && err != nil {
			state, _ := run(t, sub, "SELECT * FROM pg_stat_subscription")
			t.Fatalf("%s\ngot  %.1000s (%v)\nwant %.1000s\nsubscriptions: %s", line, got, err, want, state)
		}
	}
}

func connect(t *testing.T, url string) *pgconn.PgConn {
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func run(t *testing.T, conn *pgconn.PgConn, sql string) (outcome string, _ error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	results, err := conn.Exec(ctx, sql).ReadAll()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code, err
	} else if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	var rows [][]byte
	for _, row := range results[len(results)-1].Rows {
		rows = append(rows, bytes.Join(row, []byte(",")))
	}
	return string(bytes.Join(rows, []byte(";"))), nil
}
