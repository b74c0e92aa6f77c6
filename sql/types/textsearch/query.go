package textsearch

import (
	"encoding/binary"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// Op is the kind of a query's node. The numbers are PostgreSQL's, and are on disk.
type Op uint8

// The kinds of node.
const (
	Operand Op = iota
	Not
	And
	Or
	Phrase
)

const (
	// MaxDistance is the most places between the two sides of a phrase.
	MaxDistance = MaxPosition + 1
	maxDepth    = 20000
)

// Query is a tsquery or a part of one. It is immutable. The empty query is nil, and matches nothing.
type Query struct {
	Op Op
	// An Operand has a Lexeme, or the start of one if Prefix is set. It matches at any weight if Weights is empty.
	Prefix  bool
	Weights Weights
	Lexeme  string
	// Left is nil for Not.
	Left, Right *Query
	// Distance is the number of places by which the Right of a Phrase follows its Left.
	Distance int

	// These measure the whole tree. Each lexeme's size includes a terminator, as in PostgreSQL.
	nodes, depth, size int
}

// NewOperand returns a query for one lexeme.
func NewOperand(lexeme string, prefix bool, weights Weights) *Query {
	return &Query{Lexeme: lexeme, Prefix: prefix, Weights: weights, nodes: 1, depth: 1, size: len(lexeme) + 1}
}

// Negate returns the opposite of a query, unless that is empty.
func Negate(q *Query) *Query {
	if q == nil {
		return nil
	}
	return &Query{Op: Not, Right: q, nodes: q.nodes + 1, depth: q.depth + 1, size: q.size}
}

// Join applies And, Or or Phrase. If one side is empty it returns the other.
func Join(op Op, distance int, left, right *Query) *Query {
	if left == nil {
		return right
	}
	if right == nil {
		return left
	}
	if op != Phrase {
		distance = 0
	}
	return &Query{
		Op: op, Left: left, Right: right, Distance: min(distance, MaxDistance),
		nodes: left.nodes + right.nodes + 1, depth: max(left.depth, right.depth) + 1, size: left.size + right.size,
	}
}

func errTooDeep() error { return pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded") }

func errTooLarge() error { return pgerr.New(pgerr.ProgramLimitExceeded, "tsquery is too large") }

// Check refuses a query that is too large, or too deep for the functions that walk it.
func (q *Query) Check() error {
	switch {
	case q == nil:
		return nil
	case q.depth > maxDepth:
		return errTooDeep()
	case q.size > MaxSize || q.nodes > MaxSize:
		return errTooLarge()
	}
	return nil
}

// Nodes returns the number of operands and operators.
func (q *Query) Nodes() int {
	if q == nil {
		return 0
	}
	return q.nodes
}

// Names reports whether an operand stands for a lexeme.
func (q *Query) Names(lexeme string) bool {
	return lexeme == q.Lexeme || q.Prefix && strings.HasPrefix(lexeme, q.Lexeme)
}

func (q *Query) accepts(p Position) bool { return q.Weights == 0 || q.Weights.Has(p.Weight()) }

// Operands returns the leaves, from right to left.
func (q *Query) Operands() []*Query { return q.appendOperands(nil) }

func (q *Query) appendOperands(list []*Query) []*Query {
	switch {
	case q == nil:
		return list
	case q.Op == Operand:
		return append(list, q)
	}
	return q.Left.appendOperands(q.Right.appendOperands(list))
}

// Contains reports whether q has every lexeme that other has.
func (q *Query) Contains(other *Query) bool {
	has := map[string]bool{}
	for _, operand := range q.Operands() {
		has[operand.Lexeme] = true
	}
	for _, operand := range other.Operands() {
		if !has[operand.Lexeme] {
			return false
		}
	}
	return true
}

// Indexable returns a query without Not that every match of q also matches, or nil if there is none.
func (q *Query) Indexable() *Query {
	switch {
	case q == nil || q.Op == Not:
		return nil
	case q.Op == Operand:
		return q
	}
	left, right := q.Left.Indexable(), q.Right.Indexable()
	if q.Op == Or && (left == nil || right == nil) {
		return nil
	}
	return Join(q.Op, q.Distance, left, right)
}

var precedence = [...]int{Or: 1, And: 2, Phrase: 3, Not: 4, Operand: 5}

// AppendText appends the text form.
func (q *Query) AppendText(buf []byte) []byte {
	switch {
	case q == nil:
		return buf
	case q.Op == Operand:
		return q.appendOperand(buf)
	case q.Op == Not:
		return q.Right.appendWithin(append(buf, '!'), precedence[Not])
	}
	least := precedence[q.Op]
	buf = q.Left.appendWithin(buf, least)
	switch {
	case q.Op == And:
		return q.Right.appendWithin(append(buf, " & "...), least)
	case q.Op == Or:
		return q.Right.appendWithin(append(buf, " | "...), least)
	case q.Distance == 1:
		buf = append(buf, " <-> "...)
	default:
		buf = append(buf, " <"+strconv.Itoa(q.Distance)+"> "...)
	}
	return q.Right.appendWithin(buf, least+1)
}

// appendWithin adds parentheses if q's precedence is below least.
func (q *Query) appendWithin(buf []byte, least int) []byte {
	if precedence[q.Op] >= least {
		return q.AppendText(buf)
	}
	return append(q.AppendText(append(buf, "( "...)), " )"...)
}

func (q *Query) appendOperand(buf []byte) []byte {
	buf = appendQuoted(buf, q.Lexeme)
	if q.Prefix || q.Weights != 0 {
		buf = append(buf, ':')
	}
	if q.Prefix {
		buf = append(buf, '*')
	}
	for _, w := range []Weight{3, 2, 1, 0} {
		if q.Weights.Has(w) {
			buf = append(buf, w.Letter())
		}
	}
	return buf
}

// Key returns bytes that sort as PostgreSQL sorts queries, which ignores weights and prefixes. They are on disk.
func (q *Query) Key() string {
	if q == nil {
		return ""
	}
	buf := binary.BigEndian.AppendUint32(nil, uint32(q.nodes))
	buf = binary.BigEndian.AppendUint32(buf, uint32(q.size))
	return string(q.appendKey(buf))
}

func (q *Query) appendKey(buf []byte) []byte {
	if q == nil {
		return buf
	}
	buf = append(buf, ^byte(q.Op))
	if q.Op == Operand {
		buf = binary.BigEndian.AppendUint32(buf, lexemeRank(q.Lexeme))
		return append(append(buf, q.Lexeme...), 0)
	}
	buf = q.Left.appendKey(q.Right.appendKey(buf))
	return binary.BigEndian.AppendUint16(buf, ^uint16(q.Distance))
}

// lexemeRank orders operands as PostgreSQL does: by falling checksum, taken as a signed number.
func lexemeRank(lexeme string) uint32 { return ^Checksum(lexeme) ^ 1<<31 }

// Checksum is PostgreSQL's legacy CRC-32, which feeds the reflected table to the unreflected algorithm.
func Checksum(s string) uint32 {
	crc := ^uint32(0)
	for _, b := range []byte(s) {
		crc = crc32.IEEETable[byte(crc>>24)^b] ^ crc<<8
	}
	return ^crc
}
