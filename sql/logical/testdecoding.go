package logical

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/feed"
)

// testDecoding is the plugin test_decoding, which writes every change as a line of text.
type testDecoding struct {
	*Decoder
	includesXIDs, includesTime, skipsEmpty, forcesBinary, onlyLocal bool

	sentBegin bool
	// labels has, for each table, what precedes the value of each column.
	labels map[catalog.OID][]string
	line   []byte
}

func newTestDecoding(d *Decoder) (_ plugin, err error) {
	p := &testDecoding{Decoder: d, includesXIDs: true, labels: map[catalog.OID][]string{}}
	// A rewrite of a table is not in the feed, and a transaction is decoded only once it has committed.
	var includesRewrites, mayStream bool
	flags := map[string]*bool{
		"include-xids": &p.includesXIDs, "include-timestamp": &p.includesTime, "skip-empty-xacts": &p.skipsEmpty,
		"force-binary": &p.forcesBinary, "only-local": &p.onlyLocal, "include-rewrites": &includesRewrites, "stream-changes": &mayStream,
	}
	for _, o := range d.Options {
		flag := flags[o.Name]
		if flag == nil {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `option "%s" = "%s" is unknown`, o.Name, o.Value)
		}
		*flag, err = o.boolean()
		if err != nil {
			return nil, err
		}
	}
	if includesRewrites {
		return nil, pgerr.Unsupported("the option include-rewrites")
	}
	return p, nil
}

func (p *testDecoding) isBinary() bool     { return p.forcesBinary }
func (p *testDecoding) skipsOrigins() bool { return p.onlyLocal }
func (p *testDecoding) catalogChanged()    { clear(p.labels) }

func (p *testDecoding) begin() error {
	p.sentBegin = false
	if p.skipsEmpty {
		return nil
	}
	return p.sendBegin()
}

// sendBegin does nothing the second time.
func (p *testDecoding) sendBegin() error {
	if p.sentBegin {
		return nil
	}
	p.sentBegin = true
	return p.emit(p.withXID("BEGIN"))
}

func (p *testDecoding) withXID(word string) []byte {
	p.line = append(p.line[:0], word...)
	if p.includesXIDs {
		p.line = strconv.AppendUint(append(p.line, ' '), uint64(p.xid()), 10)
	}
	return p.line
}

func (p *testDecoding) commit() error {
	if !p.sentBegin {
		return nil
	}
	line := p.withXID("COMMIT")
	if p.includesTime {
		line = fmt.Appendf(line, " (at %s)", types.Timestamptz.Text(p.Style, types.NewTimestamp(txn.TimeOf(p.current.Time))))
	}
	return p.emitEnd(line)
}

func (p *testDecoding) row(kind feed.Kind, t *tableDecoder, old, current []types.Value) error {
	if err := p.sendBegin(); err != nil {
		return err
	}
	p.line = append(append(p.line[:0], "table "...), p.snapshot.Qualified(t.Parent, t.Name)...)
	const withNulls, withoutNulls = true, false
	switch {
	case kind == feed.Insert:
		p.appendRow(": INSERT:", t, current, withNulls)
	case kind == feed.Update && old == nil:
		p.appendRow(": UPDATE:", t, current, withNulls)
	case kind == feed.Update:
		p.appendRow(": UPDATE: old-key:", t, old, withoutNulls)
		p.appendRow(" new-tuple:", t, current, withNulls)
	case old == nil:
		p.line = append(p.line, ": DELETE: (no-tuple-data)"...)
	default:
		p.appendRow(": DELETE:", t, old, withoutNulls)
	}
	return p.emit(p.line)
}

func (p *testDecoding) appendRow(heading string, t *tableDecoder, row []types.Value, withNulls bool) {
	p.line = append(p.line, heading...)
	for position, label := range p.labelsOf(t) {
		switch v := row[position]; {
		case t.types[position] == nil:
		case !v.IsNull():
			p.line = p.appendLiteral(append(p.line, label...), t.types[position], v)
		case withNulls:
			p.line = append(append(p.line, label...), "null"...)
		}
	}
}

func (p *testDecoding) labelsOf(t *tableDecoder) []string {
	labels, isKnown := p.labels[t.OID]
	if isKnown {
		return labels
	}
	labels = make([]string, len(t.Columns))
	for _, position := range t.LiveColumns() {
		labels[position] = fmt.Sprintf(" %s[%s]:", types.QuoteIdent(t.Columns[position].Name), p.catalog().RegtypeName(t.types[position]))
	}
	p.labels[t.OID] = labels
	return labels
}

func (p *testDecoding) appendLiteral(line []byte, t *types.Type, v types.Value) []byte {
	switch t {
	case types.Int2, types.Int4, types.Int8, types.OID, types.Float4, types.Float8, types.Numeric:
		return t.AppendText(p.Style, line, v)
	case types.Bool:
		return strconv.AppendBool(line, v.Bool())
	case types.Bit, types.Varbit:
		line = append(line, 'B')
	}
	line = append(line, '\'')
	line = append(line, strings.ReplaceAll(t.Text(p.Style, v), "'", "''")...)
	return append(line, '\'')
}

func (p *testDecoding) truncate(truncation table.Truncation) error {
	if err := p.sendBegin(); err != nil {
		return err
	}
	var names []string
	for _, oid := range truncation.Tables {
		r := p.snapshot.Relation(oid)
		names = append(names, p.snapshot.Qualified(r.Parent, r.Name))
	}
	flags := ""
	if truncation.RestartIdentity {
		flags += " restart_seqs"
	}
	if truncation.Cascade {
		flags += " cascade"
	}
	if flags == "" {
		flags = " (no-flags)"
	}
	return p.emit(fmt.Appendf(p.line[:0], "table %s: TRUNCATE:%s", strings.Join(names, ", "), flags))
}

func (p *testDecoding) message(isTransactional bool, prefix, content []byte) error {
	const format = "message: transactional: %d prefix: %s, sz: %d content:%s"
	if !isTransactional {
		return p.emitEnd(fmt.Appendf(p.line[:0], format, 0, prefix, len(content), content))
	}
	if err := p.sendBegin(); err != nil {
		return err
	}
	return p.emit(fmt.Appendf(p.line[:0], format, 1, prefix, len(content), content))
}
