package proxy

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/internal/isolab/target"
)

// Detour is a server connection on which the statements of several client connections can share a transaction,
// as those of one request must that takes a connection from a pool for each.
type Detour struct {
	*Server
	conn *Conn // has no client
}

// NewDetour opens a detour with the settings of a statement's connection, and begins a transaction on it.
// The statement must be waiting to be run.
func (s *Statement) NewDetour() (*Detour, error) {
	like := s.Conn
	p := like.Listener.proxy
	ctx, stop := context.WithCancel(p.ctx)
	server, err := p.connect(ctx, like.Parameters)
	if err != nil {
		stop()
		return nil, err
	}
	server.Close = stop
	c := &Conn{ID: int(p.lastID.Add(1)), Listener: like.Listener, Disconnect: stop, ctx: ctx, server: server, status: target.TxIdle}
	for _, sql := range append(slices.Clone(like.settings), "BEGIN") {
		if err := c.exchange(Plan{}, newStatement(c, sql, FromClient), query(sql, true)); err != nil {
			return nil, err
		}
	}
	return &Detour{server, c}, nil
}

// ID is as Conn.ID.
func (d *Detour) ID() int { return d.conn.ID }

// Commit makes a COMMIT arrive for the detour's transaction, and then closes it.
func (d *Detour) Commit() {
	d.conn.Listener.proxy.goroutines.Go(func() {
		defer d.Close()
		_ = d.conn.runOwn("COMMIT", ImplicitCommit) // the statement has the error
	})
}

// detoured returns requests that work on a server that has not seen the client's prepared statements, or has others
// of their names. sql, if set, replaces the one that is executed.
func detoured(requests []request, sql string) (all []request) {
	var executed *prepared
	if i := slices.IndexFunc(requests, func(r request) bool { return r.kind() == executeType }); i >= 0 && sql != "" {
		executed = requests[i].portal.prepared
	}
	parsed := map[*prepared]bool{}
	for _, r := range requests {
		if r.statement != nil && !parsed[r.statement] {
			parsed[r.statement] = true
			parse := r.statement.parse
			if r.statement == executed {
				parse.Query = sql
			}
			all = append(all, request{message: encode(&pgproto3.Close{ObjectType: 'S', Name: parse.Name}), hidden: true},
				request{message: encode(&parse), hidden: r.kind() != parseType})
		}
		if r.kind() != parseType {
			all = append(all, r)
		}
	}
	return all
}
