package json

import (
	"math"
	"slices"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/numeric"
)

const (
	// maxBytes is PostgreSQL's limit on a jsonb value.
	maxBytes = 1 << 28
	// maxGrowth bounds how much larger a value may be than its text explains, as 1e131000 is.
	maxGrowth = 16 << 20
	// maxOverhead is the most bytes that one byte of text otherwise becomes: "1," is a tag, a digit and an offset.
	maxOverhead = 3
	noLimit     = math.MaxInt
)

// NewString returns a string.
func NewString(s string) Binary { return "\x81" + Binary(s) }

// NewNumber returns a number, which must be finite.
func NewNumber(x numeric.Number) Binary { return Binary(x.Append([]byte{tagBase + byte(Number)})) }

// NewBool returns true or false.
func NewBool(b bool) Binary {
	if b {
		return True
	}
	return False
}

// ParseBinary checks a document and converts it to jsonb.
func ParseBinary(text string) (Binary, error) {
	n, err := Parse(text)
	if err != nil {
		return "", err
	}
	if err := CheckEscapes(text); err != nil {
		return "", err
	}
	buf, err := n.appendBinary(make([]byte, 0, len(text)+1), min(maxBytes, maxOverhead*len(text)+maxGrowth))
	return Binary(buf), err
}

func (n *Node) appendBinary(buf []byte, limit int) (_ []byte, err error) {
	items := n.items
	switch n.kind {
	case Null, Boolean, String:
		return append(append(buf, tagBase+byte(n.kind)), n.Text()...), nil
	case Number:
		x, err := numeric.Parse(n.raw)
		return x.Append(append(buf, tagBase+byte(Number))), err
	case Object:
		items = canonicalMembers(items)
	}
	b := startAfter(buf, n.kind)
	for _, item := range items {
		b.addKey(item.key)
		b.buf, err = item.appendBinary(b.buf, limit)
		if err != nil {
			return nil, err
		}
		if len(b.buf) >= limit {
			return nil, errTooLarge()
		}
		b.endPart()
	}
	return b.finish(), nil
}

// canonicalMembers returns the members of an object in jsonb's order, with only the last of those that share a key.
func canonicalMembers(members []*Node) []*Node {
	members = slices.Clone(members)
	slices.Reverse(members)
	slices.SortStableFunc(members, func(a, b *Node) int { return compareKeys(a.key, b.key) })
	return slices.CompactFunc(members, func(a, b *Node) bool { return a.key == b.key })
}

// Builder makes an array or an object, item by item. The result must pass [Binary.Check] before it is stored.
type Builder struct {
	kind  Kind
	buf   []byte
	start int      // of the tag in buf
	ends  []uint32 // of the parts so far
}

// NewBuilder starts an array or an object.
func NewBuilder(kind Kind) Builder { return startAfter(nil, kind) }

func startAfter(buf []byte, kind Kind) Builder {
	return Builder{kind: kind, start: len(buf), buf: append(buf, tagBase+byte(kind))}
}

func (b *Builder) endPart() { b.ends = append(b.ends, uint32(len(b.buf)-b.start)) }

func (b *Builder) addKey(key string) {
	if b.kind == Object {
		b.buf = append(b.buf, key...)
		b.endPart()
	}
}

// Add appends an item. An array ignores the key. An object's keys must come in jsonb's order, and differ.
func (b *Builder) Add(key string, item Binary) {
	if len(b.buf) >= maxBytes { // Check will refuse the result
		return
	}
	b.addKey(key)
	b.buf = append(b.buf, item...)
	b.endPart()
}

// addRange appends the items of source from one index up to, and without, another.
func (b *Builder) addRange(source Binary, from, to int) {
	for i := from; i < to; i++ {
		b.Add(source.Key(i), source.At(i))
	}
}

func (b *Builder) finish() []byte {
	width := 4
	switch size := len(b.buf) - b.start; {
	case len(b.ends) == 0:
		width = 0
	case size <= math.MaxUint8:
		width = 1
	case size <= math.MaxUint16:
		width = 2
	}
	b.buf[b.start] += byte(width << widthShift)
	for _, end := range b.ends {
		for i := range width {
			b.buf = append(b.buf, byte(end>>(8*i)))
		}
	}
	return b.buf
}

// Binary returns the result, and ends the use of b.
func (b *Builder) Binary() Binary { return Binary(b.finish()) }

// Check refuses a value that editing has made too large or too deep.
func (b Binary) Check() error {
	if len(b) >= maxBytes {
		return errTooLarge()
	}
	if b.deeperThan(MaxDepth) {
		return errTooDeep()
	}
	return nil
}

func (b Binary) deeperThan(levels int) bool {
	if b.Kind().IsScalar() || len(b) <= levels { // each level takes a byte at least
		return false
	}
	for i := 0; i < b.Len() && levels > 0; i++ {
		if b.At(i).deeperThan(levels - 1) {
			return true
		}
	}
	return levels == 0
}

func errTooLarge() error { return pgerr.New(pgerr.ProgramLimitExceeded, "jsonb value is too large") }
