package proxy

import (
	"cmp"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

func query(sql string, hidden bool) request {
	return request{message: encode(&pgproto3.Query{String: sql}), hidden: hidden}
}

// runQuery runs a simple query, one statement at a time.
func (c *Conn) runQuery(sql string) error {
	parts := []string{sql}
	if statements := sqltext.Postgres.Split(sql); len(statements) > 1 {
		parts = nil
		for _, s := range statements {
			parts = append(parts, s.SQL)
		}
	}
	for i, part := range parts {
		s := newStatement(c, part, FromClient)
		s.Continued = i < len(parts)-1
		if err := c.hold(s, func(plan Plan) error { return c.runPart(s, plan) }); err != nil {
			return err
		}
		if s.Error != nil {
			return nil
		}
	}
	if c.ownBlock {
		return c.runOwn("COMMIT", ImplicitCommit)
	}
	return nil
}

// runPart runs one statement of a simple query.
func (c *Conn) runPart(s *Statement, plan Plan) error {
	requests := []request{query(cmp.Or(plan.SQL, s.SQL), false)}
	if (s.Continued || plan.SplitCommit) && !c.inTransaction() && plan.Detour == nil && !s.Parsed[0].Begins() {
		c.ownBlock = true
		requests = slices.Insert(requests, 0, query("BEGIN", true))
	}
	if err := c.exchange(plan, s, requests...); err != nil || s.Error == nil || !c.ownBlock {
		return err
	}
	c.ownBlock = false
	c.status = target.TxIdle
	return c.exchange(plan, newStatement(c, "ROLLBACK", ImplicitCommit), query("ROLLBACK", true))
}

// runOwn holds and runs a statement that the client did not send. Only its error reaches the client.
func (c *Conn) runOwn(sql string, origin Origin) error {
	s := newStatement(c, sql, origin)
	return c.hold(s, func(plan Plan) error { return c.exchange(plan, s, query(cmp.Or(plan.SQL, sql), true)) })
}
