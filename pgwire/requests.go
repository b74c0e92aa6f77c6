package pgwire

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
)

// The replies that have no body.
const (
	parseComplete   = '1'
	bindComplete    = '2'
	closeComplete   = '3'
	copyDone        = 'c'
	emptyQuery      = 'I'
	noData          = 'n'
	portalSuspended = 's'
)

// The states of a transaction in ReadyForQuery.
const (
	idle        = 'I'
	inBlock     = 'T'
	failedBlock = 'E'
)

// endsRound reports whether ReadyForQuery answers a kind of request.
func endsRound(kind byte) bool { return kind == 'Q' || kind == 'S' || kind == 'F' }

func isCopy(kind byte) bool { return kind == 'd' || kind == 'c' || kind == 'f' }

// isStray reports whether a kind of request does nothing between two rounds.
func isStray(kind byte) bool { return kind == 'H' || isCopy(kind) }

func (c *conn) handle(kind byte, body []byte) error {
	f := fields{rest: body}
	switch kind {
	case 'Q':
		sql := f.string()
		if err := f.finish(); err != nil {
			return err
		}
		return c.session.Query(string(sql))
	case 'P':
		return c.parse(&f)
	case 'B':
		return c.bind(&f)
	case 'D':
		return c.describe(&f)
	case 'E':
		return c.execute(&f)
	case 'C':
		return c.close(&f)
	case 'S':
		if err := f.finish(); err != nil {
			return err
		}
		return c.session.Sync()
	case 'H':
		if err := f.finish(); err != nil {
			return err
		}
		return c.flushBeforeRead()
	case 'F':
		return pgerr.Unsupported("the function call protocol")
	}
	return nil // the rest of a COPY that has ended
}

func (c *conn) parse(f *fields) error {
	name, sql := f.string(), f.string()
	c.oids = c.oids[:0]
	for range f.uint16() {
		c.oids = append(c.oids, uint32(f.int32()))
	}
	if err := f.finish(); err != nil {
		return err
	}
	if err := c.session.Parse(name, string(sql), c.oids); err != nil {
		return err
	}
	c.signal(parseComplete)
	return nil
}

func (c *conn) bind(f *fields) error {
	b := &c.binding
	b.Portal, b.Statement = f.string(), f.string()
	b.ArgFormats, b.Args = f.formats(b.ArgFormats[:0]), b.Args[:0]
	for range f.uint16() {
		var arg []byte
		if length := f.int32(); length != -1 {
			arg = f.bytes(int(length))
		}
		b.Args = append(b.Args, arg)
	}
	b.ResultFormats = f.formats(b.ResultFormats[:0])
	if err := f.finish(); err != nil {
		return err
	}
	err := c.session.Bind(b)
	clear(b.Args)
	if err != nil { // they would keep a large buffer alive
		return err
	}
	c.signal(bindComplete)
	return nil
}

// target reads what Describe and Close act on: a statement or a portal.
func (f *fields) target(message string) (name []byte, isPortal bool, err error) {
	kind, name := f.bytes(1)[0], f.string()
	err = f.finish()
	if err == nil && kind != 'S' && kind != 'P' {
		err = pgerr.New(pgerr.ProtocolViolation, "invalid %s message subtype %d", message, kind)
	}
	return name, kind == 'P', err
}

func (c *conn) describe(f *fields) error {
	name, isPortal, err := f.target("DESCRIBE")
	if err != nil {
		return err
	}
	var layout session.Layout
	if isPortal {
		layout, err = c.session.DescribePortal(name)
	} else {
		layout, err = c.describeStatement(name)
	}
	switch {
	case err != nil:
	case layout.ReturnsRows:
		c.RowDescription(layout)
	default:
		c.signal(noData)
	}
	return err
}

func (c *conn) describeStatement(name []byte) (session.Layout, error) {
	params, err := c.session.ParameterTypes(name)
	if err != nil {
		return session.Layout{}, err
	}
	c.parameterDescription(params)
	return c.session.DescribeStatement(name)
}

func (c *conn) execute(f *fields) error {
	name, limit := f.string(), f.int32()
	if err := f.finish(); err != nil {
		return err
	}
	suspended, err := c.session.Execute(name, int64(limit))
	if suspended && err == nil {
		c.signal(portalSuspended)
	}
	return err
}

func (c *conn) close(f *fields) error {
	name, isPortal, err := f.target("CLOSE")
	if err != nil {
		return err
	}
	if isPortal {
		c.session.ClosePortal(name)
	} else {
		c.session.CloseStatement(name)
	}
	c.signal(closeComplete)
	return nil
}
