package isolab

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/isolab/stress"
)

// fault is what a flakyProxy does to every tenth COMMIT, before it hangs up.
type fault struct {
	commits bool   // the server gets the COMMIT
	code    string // the client's answer, if any
}

// flakyProxy relays connections to a server, and counts its faults.
func flakyProxy(t *testing.T, server string, m fault) (address string, faults *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	var commits atomic.Int64
	faults = new(atomic.Int64)
	relay := func(client, upstream net.Conn) {
		answers, writer := io.Pipe()
		go func() { _, _ = io.Copy(client, answers) }()
		go func() {
			if _, err := io.Copy(writer, upstream); err == nil { // the server has hung up
				_ = client.Close()
			}
		}()
		defer func() { _, _, _ = writer.Close(), client.Close(), upstream.Close() }()
		for message := make([]byte, 4096); ; {
			n, err := client.Read(message)
			if err != nil {
				return
			}
			if !bytes.Contains(message[:n], []byte("COMMIT\x00")) || commits.Add(1)%10 != 0 {
				_, _ = upstream.Write(message[:n])
				continue
			}
			faults.Add(1)
			_ = writer.Close()
			if m.commits {
				_, _ = upstream.Write(message[:n])
			}
			if m.code != "" {
				backend := pgproto3.NewBackend(client, client)
				backend.Send(&pgproto3.ErrorResponse{Severity: "ERROR", Code: m.code})
				backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
				_ = backend.Flush()
			}
			return
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if upstream, err := net.Dial("tcp", server); err == nil {
				go relay(client, upstream)
			}
		}
	}()
	return listener.Addr().String(), faults
}

func TestStressThroughFailovers(t *testing.T) {
	server, err := txdb.Start(txdb.Config{Memory: true, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = server.Close() }()
	silent, unanswered := flakyProxy(t, server.Addr().String(), fault{commits: true})
	unsure, doubted := flakyProxy(t, server.Addr().String(), fault{commits: true, code: "40003"})
	alone, refused := flakyProxy(t, server.Addr().String(), fault{code: "57P03"})
	l := newLab("serializable")
	l.DSN = fmt.Sprintf("postgres://postgres@%s,%s,%s/postgres?sslmode=disable", silent, unsure, alone)
	err = l.Stress(t.Context(), stress.Options{Transactions: 600, Clients: 6, Keys: 8, Seed: 1}, "")
	got := decode[struct{ Transactions, Unknown int64 }](t, l, 0, err)
	everyFaultHappened := min(unanswered.Load(), doubted.Load(), refused.Load()) > 0
	if got.Transactions != 600 || got.Unknown != unanswered.Load()+doubted.Load() || !everyFaultHappened {
		t.Errorf("%+v, after %d commits without an answer, %d with 40003 and %d with 57P03",
			got, unanswered.Load(), doubted.Load(), refused.Load())
	}
}
