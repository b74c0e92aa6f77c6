package types

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// A tid holds a row's key, without the table's prefix. Clients know it as PostgreSQL's 48-bit number. A key that is one
// small integer is its own number. Any other gets one from the session's Addresses when it is first printed.

const (
	// firstIssued starts the numbers that Addresses issues.
	firstIssued = 1 << 47
	offsetBits  = 16
	// generationBytes bounds each of the two generations of Addresses, in which an entry takes addressOverhead besides its key.
	generationBytes = 16 << 20
	addressOverhead = 128
)

// Addresses remembers the keys behind the tids that a session has printed most recently.
type Addresses struct{ recent, older generation }

type generation struct {
	numbers map[string]uint64
	keys    map[uint64]string
	bytes   int
}

func (a *Addresses) number(key string) uint64 {
	if n, ok := a.recent.numbers[key]; ok {
		return n
	}
	n, ok := a.older.numbers[key]
	for !ok { // random, so that a number of another session is refused and does not name some other row
		n = firstIssued | rand.Uint64N(firstIssued)
		ok = a.key(n) == ""
	}
	if a.recent.numbers == nil || a.recent.bytes > generationBytes {
		a.older = a.recent
		a.recent = generation{numbers: map[string]uint64{}, keys: map[uint64]string{}}
	}
	key = strings.Clone(key)
	a.recent.numbers[key] = n
	a.recent.keys[n] = key
	a.recent.bytes += len(key) + addressOverhead
	return n
}

// key returns "" for an unknown number.
func (a *Addresses) key(n uint64) string {
	if key, ok := a.recent.keys[n]; ok {
		return key
	}
	return a.older.keys[n]
}

func integerKey(n uint64) string { return string(Int8.AppendKey(nil, NewInt(int64(n)), KeyOrder{})) }

func tidNumber(s *Style, v Value) uint64 {
	const header = 2 // of an integer's key: that it is not NULL, and its size
	key := v.Str()
	var n uint64
	for i := header; i < len(key); i++ {
		n = n<<8 | uint64(key[i])
	}
	if n < firstIssued && integerKey(n) == key {
		return n
	}
	return s.Addresses.number(key)
}

func tidOf(s *Style, n uint64) (Value, error) {
	if n < firstIssued {
		return NewString(integerKey(n)), nil
	}
	key := s.Addresses.key(n)
	if key == "" {
		return Null,
			pgerr.New(pgerr.InvalidParameterValue, "tid (%d,%d) is not one that this session has recently read", n>>offsetBits, uint16(n))
	}
	return NewString(key), nil
}

var tidCodec = codec{parse: parseTID, print: printTID, receive: receiveTID, send: sendTID}

var tidSyntax = regexp.MustCompile(`^\s*\(\s*(\d+)\s*,\s*(\d+)\s*\)\s*$`)

func parseTID(t *Type, s *Style, text string) (Value, error) {
	parts := tidSyntax.FindStringSubmatch(text)
	if parts == nil {
		return Null, t.errSyntax(text)
	}
	block, blockErr := strconv.ParseUint(parts[1], 10, 32)
	offset, offsetErr := strconv.ParseUint(parts[2], 10, offsetBits)
	if blockErr != nil || offsetErr != nil {
		return Null, t.errSyntax(text)
	}
	return tidOf(s, block<<offsetBits|offset)
}

func printTID(_ *Type, s *Style, buf []byte, v Value) []byte {
	n := tidNumber(s, v)
	return fmt.Appendf(buf, "(%d,%d)", n>>offsetBits, uint16(n))
}

func receiveTID(t *Type, s *Style, data []byte) (Value, error) {
	if err := checkBinarySize(t, data); err != nil {
		return Null, err
	}
	return tidOf(s, uint64(binary.BigEndian.Uint32(data))<<offsetBits|uint64(binary.BigEndian.Uint16(data[4:])))
}

func sendTID(_ *Type, s *Style, buf []byte, v Value) []byte {
	n := tidNumber(s, v)
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(buf, uint32(n>>offsetBits)), uint16(n))
}
