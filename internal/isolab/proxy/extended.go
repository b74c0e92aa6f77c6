package proxy

import (
	"cmp"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/txdb/txdb/internal/isolab/target"
)

// prepared is a statement that the client has parsed, and what the server has said of it.
type prepared struct {
	parse      pgproto3.Parse
	paramTypes []uint32
	fields     []pgproto3.FieldDescription
}

// portal is a prepared statement with its parameters.
type portal struct {
	*prepared
	bind pgproto3.Bind
}

// isBinary tells a value's format from a list of formats, which may have none, or one for all.
func isBinary(formats []int16, i int) bool {
	return len(formats) > 0 && formats[min(i, len(formats)-1)] == pgproto3.BinaryFormat
}

func (p *portal) params() (values []Value) {
	for i, bytes := range p.bind.Parameters {
		value := Value{Binary: isBinary(p.bind.ParameterFormatCodes, i), Bytes: bytes}
		if i < len(p.paramTypes) {
			value.Type = p.paramTypes[i]
		}
		values = append(values, value)
	}
	return values
}

func (p *portal) columns() []pgproto3.FieldDescription {
	fields := slices.Clone(p.fields)
	for i := range fields {
		fields[i].Format = pgproto3.TextFormat
		if isBinary(p.bind.ResultFormatCodes, i) {
			fields[i].Format = pgproto3.BinaryFormat
		}
	}
	return fields
}

// track notes what a message of the extended protocol defines, and returns it as a request.
func (c *Conn) track(m message) request {
	r := request{message: m}
	switch m.kind() {
	case parseType:
		parse := decode[pgproto3.Parse](m)
		if sql := c.Listener.proxy.rewrite(parse.Query); sql != parse.Query {
			parse.Query = sql
			r.message = encode(&parse)
		}
		r.statement = &prepared{parse: parse, paramTypes: parse.ParameterOIDs}
		c.statements[parse.Name] = r.statement
	case bindType:
		bind := decode[pgproto3.Bind](m)
		r.statement = c.statements[bind.PreparedStatement]
		c.portals[bind.DestinationPortal] = &portal{cmp.Or(r.statement, unknownStatement(bind.PreparedStatement)), bind}
	case describeType:
		describe := decode[pgproto3.Describe](m)
		r.statement = c.statements[describe.Name]
		if describe.ObjectType != 'S' {
			r.statement = nil
			r.portal = c.portals[describe.Name]
		}
	case executeType:
		name := decode[pgproto3.Execute](m).Portal
		r.portal = cmp.Or(c.portals[name], &portal{prepared: unknownStatement(name)})
	}
	return r
}

// unknownStatement stands for one that was made in SQL, by PREPARE or DECLARE.
func unknownStatement(name string) *prepared {
	return &prepared{parse: pgproto3.Parse{Query: "EXECUTE " + name}}
}

// runExtended runs a batch of the extended protocol, one Execute at a time.
func (c *Conn) runExtended(batch []message) error {
	isExecute := func(m message) bool { return m.kind() == executeType }
	for len(batch) > 0 {
		if c.skipping {
			batch = slices.DeleteFunc(batch, func(m message) bool { return m.kind() != syncType })
		}
		end := slices.IndexFunc(batch, isExecute) + 1
		if end == 0 {
			return c.runTail(batch)
		}
		var requests []request
		for _, m := range batch[:end] {
			requests = append(requests, c.track(m))
		}
		batch = batch[end:]
		portal := requests[end-1].portal
		s := newStatement(c, portal.parse.Query, FromClient)
		s.Params = portal.params()
		isLast := len(batch) > 0 && batch[len(batch)-1].kind() == syncType && !slices.ContainsFunc(batch, isExecute)
		s.Continued = !isLast
		err := c.hold(s, func(plan Plan) (err error) {
			batch, err = c.execute(s, plan, requests, batch, isLast)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// execute runs the requests of one statement, and returns what is left of the batch after them.
// If the statement is the last, and its commit is not to be split off, it takes the rest along.
func (c *Conn) execute(s *Statement, plan Plan, requests []request, rest []message, isLast bool) ([]message, error) {
	startsImplicit := c.status == target.TxIdle && plan.Detour == nil
	isCopyIn := len(s.Parsed) == 1 && s.Parsed[0].Starts("COPY") && s.Parsed[0].Index("STDIN") > 0
	if isLast && !isCopyIn && (!startsImplicit || !plan.SplitCommit) {
		for _, m := range rest {
			requests = append(requests, c.track(m))
		}
		defer c.sendReady()
		return nil, c.exchange(plan, s, requests...)
	}
	c.implicit = startsImplicit
	err := c.exchange(plan, s, requests...)
	if s.copied { // the server ignores a Sync that comes before the data, and the client sends another
		rest = slices.DeleteFunc(rest, func(m message) bool { return m.kind() == syncType })
	}
	return rest, err
}

// runTail runs messages among which is no Execute. A Sync at their end may commit.
func (c *Conn) runTail(batch []message) error {
	var requests []request
	for _, m := range batch {
		requests = append(requests, c.track(m))
	}
	if !slices.ContainsFunc(requests, func(r request) bool { return r.kind() != flushType }) {
		return nil
	}
	syncs := batch[len(batch)-1].kind() == syncType
	s := newStatement(c, "", FromClient)
	if syncs && c.implicit {
		s = newStatement(c, "COMMIT", ImplicitCommit)
	}
	return c.hold(s, func(plan Plan) error {
		err := c.exchange(plan, s, requests...)
		if s.Origin == ImplicitCommit && s.Error == nil {
			s.complete("COMMIT")
		}
		if syncs {
			c.sendReady()
		}
		return err
	})
}
