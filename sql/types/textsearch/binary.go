package textsearch

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/pgerr"
)

// This file has the protocol's binary forms. That of a query is also its stored form.

// The kinds of a query's items.
const (
	itemOperand  = 1
	itemOperator = 2
)

// reader reads a binary form. After a fault it gives zeros.
type reader struct {
	typeName, rest string
	err            error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = ""
}

func (r *reader) require(condition bool, fault string) {
	if !condition {
		r.fail(pgerr.New(pgerr.InvalidBinaryRepresentation, "invalid %s: %s", r.typeName, fault))
	}
}

func (r *reader) unsigned(size int) (n int) {
	if len(r.rest) < size {
		r.fail(pgerr.New(pgerr.ProtocolViolation, "insufficient data left in message"))
		return 0
	}
	for _, b := range []byte(r.rest[:size]) {
		n = n<<8 | int(b)
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) lexeme() string {
	lexeme, rest, found := strings.Cut(r.rest, "\x00")
	r.rest = rest
	r.require(found && lexeme != "" && len(lexeme) <= MaxLexeme, "bad length of a lexeme")
	if !utf8.ValidString(lexeme) {
		r.fail(pgerr.New(pgerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`))
	}
	return lexeme
}

// AppendBinary appends the binary form.
func (v Vector) AppendBinary(buf []byte) []byte {
	buf = binary.BigEndian.AppendUint32(buf, uint32(v.Len()))
	for _, e := range v.Entries() {
		buf = append(append(buf, e.Lexeme...), 0)
		buf = binary.BigEndian.AppendUint16(buf, uint16(len(e.Positions)))
		for _, p := range e.Positions {
			buf = binary.BigEndian.AppendUint16(buf, uint16(p.Weight())<<14|uint16(p.Place()))
		}
	}
	return buf
}

// ReceiveVector reads the binary form of a tsvector.
func ReceiveVector(data string) (Vector, error) {
	r := &reader{typeName: "tsvector", rest: data}
	count := r.unsigned(4)
	r.require(count <= MaxSize, "too many lexemes")
	var entries []Entry
	for len(entries) < count && r.err == nil {
		e := Entry{Lexeme: r.lexeme()}
		positions := r.unsigned(2)
		r.require(positions <= MaxPositions, "too many positions")
		previous := 0
		for len(e.Positions) < positions && r.err == nil {
			bits := r.unsigned(2)
			p := At(bits&MaxPosition, Weight(bits>>14))
			r.require(p.Place() > previous, "positions are out of order")
			previous = p.Place()
			e.Positions = append(e.Positions, p)
		}
		entries = append(entries, e)
	}
	r.require(r.rest == "", "data follows the last lexeme")
	if r.err != nil {
		return "", r.err
	}
	return NewVector(entries)
}

// Encode returns the binary form: the number of items, and then each operator before its right operand and its left one.
func (q *Query) Encode() (string, error) {
	if err := q.Check(); err != nil {
		return "", err
	}
	return string(q.appendItems(binary.BigEndian.AppendUint32(nil, uint32(q.Nodes())))), nil
}

func (q *Query) appendItems(buf []byte) []byte {
	switch {
	case q == nil:
		return buf
	case q.Op == Operand:
		buf = append(buf, itemOperand, byte(q.Weights), 0)
		if q.Prefix {
			buf[len(buf)-1] = 1
		}
		return append(append(buf, q.Lexeme...), 0)
	}
	buf = append(buf, itemOperator, byte(q.Op))
	if q.Op == Phrase {
		buf = binary.BigEndian.AppendUint16(buf, uint16(q.Distance))
	}
	return q.Left.appendItems(q.Right.appendItems(buf))
}

// DecodeQuery reads what Encode returns. The lexemes share memory with data.
func DecodeQuery(data string) (q *Query, err error) {
	r := &reader{typeName: "tsquery", rest: data}
	count := r.unsigned(4)
	r.require(len(data) <= 8*MaxSize, "too many items")
	if count > 0 {
		q = r.query(1)
	}
	r.require(r.rest == "" && q.Nodes() == count, "wrong number of items")
	if r.err != nil {
		return nil, r.err
	}
	return q, q.Check()
}

func (r *reader) query(depth int) *Query {
	if depth > maxDepth {
		r.fail(errTooDeep())
	}
	kind, detail := r.unsigned(1), r.unsigned(1)
	switch op := Op(detail); {
	case kind == itemOperand && detail < 1<<4:
		prefix := r.unsigned(1) != 0
		return NewOperand(r.lexeme(), prefix, Weights(detail))
	case kind == itemOperator && op == Not:
		return Negate(r.query(depth + 1))
	case kind == itemOperator && And <= op && op <= Phrase:
		distance := 0
		if op == Phrase {
			distance = r.unsigned(2)
		}
		r.require(distance <= MaxDistance, "distance is out of range")
		right := r.query(depth + 1)
		return Join(op, distance, r.query(depth+1), right)
	}
	r.require(false, "unrecognized item")
	return nil
}
