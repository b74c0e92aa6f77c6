// Package proxy stands between programs and a sandbox, and holds each of their statements until it is told to run it.
// It speaks the simple and the extended protocol, with pipelines and COPY. It is internal to txdb.
//
// While the proxy is holding, each Statement comes up twice on Proxy.Events: when it arrives, to be Run, and when the
// server has answered, to be Delivered. A connection has one at a time. A query of several statements and a pipeline
// are taken apart, and the commit of their implicit transaction is a Statement too.
package proxy

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Config says what the proxy changes.
type Config struct {
	// Level, if set, replaces any isolation level that a program asks for.
	Level level.Level
	// Rewrite, if set, returns the SQL to send for a statement. It is called from several goroutines.
	Rewrite func(sqltext.Statement) string
}

// Proxy is a set of listeners for one sandbox.
type Proxy struct {
	Config
	// Events has the statements that have arrived or finished.
	Events chan *Statement
	// Disconnects gets a value after connections have ended.
	Disconnects chan struct{}

	box *target.Sandbox
	// password keeps the machine's other users from reaching the server with the lab's rights.
	password string
	holding  atomic.Bool
	lastID   atomic.Int64
	// These count statements.
	started, ended atomic.Int64

	ctx        context.Context
	stop       context.CancelFunc
	goroutines sync.WaitGroup
}

// New returns a proxy that lets statements pass until Hold is called.
func New(ctx context.Context, box *target.Sandbox, config Config) *Proxy {
	p := &Proxy{Config: config, Events: make(chan *Statement), Disconnects: make(chan struct{}, 1), box: box, password: rand.Text()}
	p.ctx, p.stop = context.WithCancel(ctx)
	return p
}

// Close ends all listeners and connections.
func (p *Proxy) Close() {
	p.stop()
	p.goroutines.Wait()
}

// Hold says whether statements that arrive from now on are held.
func (p *Proxy) Hold(on bool) { p.holding.Store(on) }

// Traffic returns the number of statements that have ended, and whether another is under way.
func (p *Proxy) Traffic() (ended int64, busy bool) {
	ended = p.ended.Load()
	return ended, p.started.Load() > ended
}

// Listener is an address of the proxy. A program that has one to itself is known by it.
type Listener struct {
	proxy *Proxy
	port  int
	open  atomic.Int64
}

// Listen opens a listener on the loopback interface.
func (p *Proxy) Listen() (*Listener, error) {
	socket, err := new(net.ListenConfig).Listen(p.ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(p.ctx, func() { _ = socket.Close() })
	l := &Listener{proxy: p, port: socket.Addr().(*net.TCPAddr).Port}
	p.goroutines.Go(func() {
		for {
			client, err := socket.Accept()
			if err != nil {
				return
			}
			l.open.Add(1)
			p.goroutines.Go(func() { l.serve(client) })
		}
	})
	return l, nil
}

// Connections counts those that are open.
func (l *Listener) Connections() int { return int(l.open.Load()) }

func (l *Listener) serve(client net.Conn) {
	ctx, disconnect := context.WithCancel(l.proxy.ctx)
	context.AfterFunc(ctx, func() { _ = client.Close() })
	c := &Conn{ID: int(l.proxy.lastID.Add(1)), Listener: l, ctx: ctx, Disconnect: disconnect, client: client}
	if c.start() == nil {
		c.serve()
	}
	disconnect()
	l.open.Add(-1)
	select {
	case l.proxy.Disconnects <- struct{}{}:
	default:
	}
}

// sessionVariables are those of libpq's variables that do not say where or how to connect.
var sessionVariables = []string{"PGAPPNAME", "PGCLIENTENCODING", "PGDATESTYLE", "PGOPTIONS", "PGTZ"}

// Environment returns an environment in which a program finds the listener, and no other server.
func (l *Listener) Environment(inherited []string) []string {
	kept := slices.DeleteFunc(slices.Clone(inherited), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "PG") && !strings.Contains(name, "_") && !slices.Contains(sessionVariables, name)
	})
	const user, database = "lab", "lab" // the proxy ignores both
	return append(kept,
		fmt.Sprintf("DATABASE_URL=postgresql://%s:%s@127.0.0.1:%d/%s", user, l.proxy.password, l.port, database),
		"PGHOST=127.0.0.1", fmt.Sprint("PGPORT=", l.port), "PGUSER="+user, "PGPASSWORD="+l.proxy.password,
		"PGDATABASE="+database, "PGSSLMODE=disable")
}

// rewrite returns the SQL to send for a query.
func (p *Proxy) rewrite(sql string) string {
	if p.Level == "" && p.Rewrite == nil {
		return sql
	}
	var changed strings.Builder
	copied := 0
	for _, s := range sqltext.Postgres.Split(sql) {
		replacement := s.SQL
		if p.Level != "" {
			replacement = atLevel(s, p.Level)
		}
		if p.Rewrite != nil && replacement == s.SQL {
			replacement = p.Rewrite(s)
		}
		changed.WriteString(sql[copied:s.Offset] + replacement)
		copied = s.Offset + len(s.SQL)
	}
	return changed.String() + sql[copied:]
}

// atLevel returns a statement with another level in the place of any that it names.
func atLevel(s sqltext.Statement, l level.Level) string {
	if !s.Begins() && !s.Starts("SET") {
		return s.SQL
	}
	if at := max(s.Index("TRANSACTION_ISOLATION"), s.Index("DEFAULT_TRANSACTION_ISOLATION")); at > 0 {
		name := s.Tokens[at]
		return s.SQL[:name.Offset+len(name.Text)] + " = '" + l.SQL() + "'"
	}
	at := s.Index("ISOLATION", "LEVEL")
	if at < 0 || at+2 >= len(s.Tokens) {
		return s.SQL
	}
	first, last := s.Tokens[at+2], s.Tokens[at+2]
	if (first.Text == "READ" || first.Text == "REPEATABLE") && at+3 < len(s.Tokens) {
		last = s.Tokens[at+3]
	}
	return s.SQL[:first.Offset] + strings.ToUpper(l.SQL()) + s.SQL[last.Offset+len(last.Text):]
}
