package pgwire

import (
	"github.com/txdb/txdb/pgwire/protocol"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session"
)

// dispatch decodes one request and runs it.
func (h *Handler) dispatch(kind byte, body []byte) error {
	f := protocol.NewFields(body)
	switch kind {
	case protocol.Query:
		return h.query(&f)
	case protocol.Parse:
		return h.parse(&f)
	case protocol.Bind:
		return h.bind(&f)
	case protocol.Describe:
		return h.describe(&f)
	case protocol.Execute:
		return h.execute(&f)
	case protocol.Close:
		return h.close(&f)
	case protocol.Sync:
		if err := f.Finish(); err != nil {
			return err
		}
		return h.session.Sync()
	case protocol.Flush:
		if err := f.Finish(); err != nil {
			return err
		}
		return h.FlushBeforeRead()
	case protocol.FunctionCall:
		return pgerr.Unsupported("the function call protocol")
	}
	return nil // the rest of a COPY that has ended is ignored
}

func (h *Handler) query(f *protocol.Fields) error {
	sql := f.CString()
	if err := f.Finish(); err != nil {
		return err
	}
	return h.session.Query(string(sql))
}

func (h *Handler) parse(f *protocol.Fields) error {
	name := f.CString()
	sql := f.CString()
	h.paramOIDs = h.paramOIDs[:0]
	for range f.Uint16() {
		h.paramOIDs = append(h.paramOIDs, uint32(f.Int32()))
	}
	if err := f.Finish(); err != nil {
		return err
	}
	if err := h.session.Parse(name, string(sql), h.paramOIDs); err != nil {
		return err
	}
	h.Signal(protocol.ParseComplete)
	return nil
}

// nullArgument is the length that marks an argument of Bind as NULL.
const nullArgument = -1

func (h *Handler) bind(f *protocol.Fields) error {
	b := &h.binding
	b.Portal = f.CString()
	b.Statement = f.CString()
	b.ArgFormats = f.AppendFormats(b.ArgFormats[:0])
	b.Args = b.Args[:0]
	for range f.Uint16() {
		var arg []byte
		length := f.Int32()
		if length != nullArgument {
			arg = f.Bytes(int(length))
		}
		b.Args = append(b.Args, arg)
	}
	b.ResultFormats = f.AppendFormats(b.ResultFormats[:0])
	if err := f.Finish(); err != nil {
		return err
	}
	err := h.session.Bind(b)
	clear(b.Args) // they point into the input buffer, and would keep a large one alive
	if err != nil {
		return err
	}
	h.Signal(protocol.BindComplete)
	return nil
}

// readTarget decodes a Describe or a Close, which names a statement or a portal.
func readTarget(f *protocol.Fields, request string) (name []byte, isPortal bool, err error) {
	const statement, portal = 'S', 'P'
	subtype := f.Bytes(1)[0]
	name = f.CString()
	if err := f.Finish(); err != nil {
		return nil, false, err
	}
	if subtype != statement && subtype != portal {
		return nil, false, pgerr.New(pgerr.ProtocolViolation, "invalid %s message subtype %d", request, subtype)
	}
	return name, subtype == portal, nil
}

func (h *Handler) describe(f *protocol.Fields) error {
	name, isPortal, err := readTarget(f, "DESCRIBE")
	if err != nil {
		return err
	}
	var layout session.Layout
	if isPortal {
		layout, err = h.session.DescribePortal(name)
	} else {
		layout, err = h.describeStatement(name)
	}
	if err != nil {
		return err
	}
	if layout.ReturnsRows {
		h.RowDescription(layout)
	} else {
		h.Signal(protocol.NoData)
	}
	return nil
}

// describeStatement sends the types of a statement's parameters, and returns its columns.
func (h *Handler) describeStatement(name []byte) (session.Layout, error) {
	params, err := h.session.ParameterTypes(name)
	if err != nil {
		return session.Layout{}, err
	}
	h.ParameterDescription(params)
	return h.session.DescribeStatement(name)
}

func (h *Handler) execute(f *protocol.Fields) error {
	portal := f.CString()
	maxRows := f.Int32()
	if err := f.Finish(); err != nil {
		return err
	}
	suspended, err := h.session.Execute(portal, int64(maxRows))
	if err != nil {
		return err
	}
	if suspended {
		h.Signal(protocol.PortalSuspended)
	}
	return nil
}

func (h *Handler) close(f *protocol.Fields) error {
	name, isPortal, err := readTarget(f, "CLOSE")
	if err != nil {
		return err
	}
	if isPortal {
		h.session.ClosePortal(name)
	} else {
		h.session.CloseStatement(name)
	}
	h.Signal(protocol.CloseComplete)
	return nil
}
