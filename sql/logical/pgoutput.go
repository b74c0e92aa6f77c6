package logical

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/feed"
)

// The versions of pgoutput's protocol. The later ones add messages that a server need not send.
const minProtocol, maxProtocol = 1, 4

// pgoutput is the plugin of that name, which sends what publications include, for a subscriber.
type pgoutput struct {
	*Decoder
	publications                     []string
	binary, sendsMessages, onlyLocal bool

	sentBegin bool
	published map[catalog.OID]*publishedTable
	// described has the Relation message that was last sent for each table.
	described map[catalog.OID]string
	// warned has the publications that the consumer has been told are missing.
	warned map[string]bool
	buf    []byte
}

func newPgoutput(d *Decoder) (plugin, error) {
	p := &pgoutput{
		Decoder: d, published: map[catalog.OID]*publishedTable{}, described: map[catalog.OID]string{}, warned: map[string]bool{},
	}
	if err := checkDistinct(d.Options); err != nil {
		return nil, err
	}
	for _, o := range d.Options {
		if err := p.setOption(o); err != nil {
			return nil, err
		}
	}
	for _, required := range []string{"proto_version", "publication_names"} {
		if !slices.ContainsFunc(d.Options, func(o Option) bool { return o.Name == required }) {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `option "%s" missing`, required)
		}
	}
	return p, nil
}

func (p *pgoutput) setOption(o Option) (err error) {
	switch o.Name {
	case "proto_version":
		err = checkProtocol(o.Value)
	case "publication_names":
		var ok bool
		p.publications, ok = types.SplitIdentifiers(o.Value)
		if !ok || len(p.publications) == 0 {
			err = pgerr.New(pgerr.InvalidName, "invalid publication_names syntax")
		}
	case "binary":
		p.binary, err = o.boolean()
	case "messages":
		p.sendsMessages, err = o.boolean()
	case "streaming": // it allows a transaction to be sent before it commits, and none is
		if !strings.EqualFold(o.Value, "parallel") {
			_, err = o.boolean()
		}
	case "two_phase":
		var isWanted bool
		isWanted, err = o.boolean()
		if isWanted {
			err = errTwoPhase()
		}
	case "origin":
		p.onlyLocal = strings.EqualFold(o.Value, "none")
		if !p.onlyLocal && !strings.EqualFold(o.Value, "any") {
			err = pgerr.New(pgerr.InvalidParameterValue, `unrecognized origin value: "%s"`, o.Value)
		}
	default:
		err = pgerr.New(pgerr.InvalidParameterValue, "unrecognized pgoutput option: %s", o.Name)
	}
	return err
}

func checkProtocol(text string) error {
	version, err := strconv.Atoi(text)
	if err != nil {
		return pgerr.New(pgerr.InvalidParameterValue, "invalid proto_version")
	}
	if version < minProtocol || version > maxProtocol {
		return pgerr.New(pgerr.FeatureNotSupported, "client sent proto_version=%d but server only supports protocol %d to %d",
			version, minProtocol, maxProtocol)
	}
	return nil
}

func (p *pgoutput) isBinary() bool     { return true }
func (p *pgoutput) skipsOrigins() bool { return p.onlyLocal }
func (p *pgoutput) catalogChanged()    { clear(p.published) }

// begin sends nothing yet, as a transaction without published changes is left out.
func (p *pgoutput) begin() error {
	p.sentBegin = false
	return nil
}

// sendBegin does nothing the second time.
func (p *pgoutput) sendBegin() error {
	if p.sentBegin {
		return nil
	}
	p.sentBegin = true
	p.start('B')
	p.buf = binary.BigEndian.AppendUint64(p.buf, uint64(p.current.Time))
	p.buf = appendTime(p.buf, txn.TimeOf(p.current.Time))
	p.buf = binary.BigEndian.AppendUint32(p.buf, p.xid())
	if err := p.emit(p.buf); err != nil || p.current.Origin() == "" {
		return err
	}
	const unknownLSN = 0
	p.start('O')
	p.buf = binary.BigEndian.AppendUint64(p.buf, unknownLSN)
	return p.emit(appendString(p.buf, p.current.Origin()))
}

func (p *pgoutput) commit() error {
	if !p.sentBegin {
		return nil
	}
	const noFlags = 0
	p.start('C', noFlags)
	p.buf = binary.BigEndian.AppendUint64(p.buf, uint64(p.current.Time))
	p.buf = binary.BigEndian.AppendUint64(p.buf, uint64(p.current.Time+1))
	return p.emitEnd(appendTime(p.buf, txn.TimeOf(p.current.Time)))
}

// start begins a message in p.buf.
func (p *pgoutput) start(header ...byte) {
	if cap(p.buf) > maxIdleBytes {
		p.buf = nil
	}
	p.buf = append(p.buf[:0], header...)
}

func appendString(buf []byte, s string) []byte { return append(append(buf, s...), 0) }

// rowMessages has the type of the message for each change of a row.
var rowMessages = [...]byte{catalog.ChangeInsert: 'I', catalog.ChangeUpdate: 'U', catalog.ChangeDelete: 'D'}

func (p *pgoutput) row(kind feed.Kind, from *tableDecoder, old, current []types.Value) error {
	t, err := p.publishedTable(from.Relation)
	if err != nil || !t.Changes[changeOf(kind)] || kind == feed.Delete && old == nil {
		return err
	}
	kind, old, current, err = t.filter(kind, old, current)
	if err != nil || old == nil && current == nil {
		return err
	}
	if err := p.describe(t); err != nil {
		return err
	}
	p.start(rowMessages[changeOf(kind)])
	p.buf = binary.BigEndian.AppendUint32(p.buf, t.As.OID)
	switch {
	case old != nil && t.As.ReplicaIdentity == catalog.ReplicaFull:
		p.appendRow('O', t, old)
	case old != nil:
		p.appendRow('K', t, old)
	}
	if current != nil {
		p.appendRow('N', t, current)
	}
	return p.emit(p.buf)
}

func (p *pgoutput) appendRow(tag byte, t *publishedTable, row []types.Value) {
	buf := binary.BigEndian.AppendUint16(append(p.buf, tag), uint16(len(t.Columns)))
	format, appendValue := byte('t'), (*types.Type).AppendText
	if p.binary {
		format, appendValue = 'b', (*types.Type).AppendBinary
	}
	for _, position := range t.Columns {
		if row[position].IsNull() {
			buf = append(buf, 'n')
			continue
		}
		const lengthBytes = 4
		buf = append(buf, format, 0, 0, 0, 0)
		start := len(buf)
		buf = appendValue(t.types[position], p.Style, buf, row[position])
		binary.BigEndian.PutUint32(buf[start-lengthBytes:], uint32(len(buf)-start))
	}
	p.buf = buf
}

func (p *pgoutput) truncate(truncation table.Truncation) error {
	var tables []catalog.OID
	for _, oid := range truncation.Tables {
		t, err := p.publishedTable(p.snapshot.Relation(oid))
		if err != nil {
			return err
		}
		if !t.Changes[catalog.ChangeTruncate] || t.As.OID != oid {
			continue
		}
		if err := p.describe(t); err != nil {
			return err
		}
		tables = append(tables, oid)
	}
	if tables == nil {
		return nil
	}
	const cascadeBit, restartIdentityBit = 1, 2
	p.start('T')
	p.buf = binary.BigEndian.AppendUint32(p.buf, uint32(len(tables)))
	p.buf = append(p.buf, bitIf(truncation.Cascade, cascadeBit)|bitIf(truncation.RestartIdentity, restartIdentityBit))
	for _, oid := range tables {
		p.buf = binary.BigEndian.AppendUint32(p.buf, oid)
	}
	return p.emit(p.buf)
}

func bitIf(condition bool, bit byte) byte {
	if condition {
		return bit
	}
	return 0
}

func (p *pgoutput) message(isTransactional bool, prefix, content []byte) error {
	if !p.sendsMessages {
		return nil
	}
	emit := p.emitEnd
	if isTransactional {
		emit = p.emit
		if err := p.sendBegin(); err != nil {
			return err
		}
	}
	p.start('M', bitIf(isTransactional, 1))
	p.buf = binary.BigEndian.AppendUint64(p.buf, uint64(p.lsn))
	p.buf = appendString(p.buf, string(prefix))
	p.buf = binary.BigEndian.AppendUint32(p.buf, uint32(len(content)))
	return emit(append(p.buf, content...))
}
