package types

import (
	"math"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/hstore"
)

// NewHstore returns an hstore of some pairs, which it reorders. Of pairs with the same key it keeps the first.
func NewHstore(pairs []hstore.Pair) (Value, error) {
	var size int64
	for _, p := range pairs {
		size += int64(len(p.Key) + len(p.Value))
	}
	if err := CheckSize(size); err != nil {
		return Null, err
	}
	stored := hstore.Encode(pairs)
	return NewString(stored), hstore.CheckCount(hstore.Open(stored).Len())
}

// Hstore returns the hstore that v holds.
func (v Value) Hstore() hstore.Map { return hstore.Open(v.Str()) }

var hstoreCodec = codec{parse: parseHstore, print: printHstore, receive: receiveHstore, send: sendHstore}

func parseHstore(_ *Type, _ *Style, text string) (Value, error) {
	stored, err := hstore.Parse(text)
	return NewString(stored), err
}

func printHstore(_ *Type, _ *Style, buf []byte, v Value) []byte { return v.Hstore().AppendText(buf) }

// receiveHstore reads the number of pairs, and then each key and value after its length, which is -1 for NULL.
func receiveHstore(_ *Type, _ *Style, data []byte) (_ Value, err error) {
	defer pgerr.Catch(&err)
	take := func(n int64) []byte {
		if n > int64(len(data)) {
			pgerr.Raise(errShortBinary())
		}
		taken := data[:n]
		data = data[n:]
		return taken
	}
	text := func() (_ string, isNull bool) {
		length := readSigned(take(4))
		s := string(take(max(length, 0)))
		pgerr.Check(CheckText(s))
		return s, length < 0
	}
	count := readSigned(take(4))
	pgerr.Check(hstore.CheckCount(int(count)))
	var pairs []hstore.Pair
	for range count {
		key, isNull := text()
		if isNull {
			return Null, pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for hstore key")
		}
		value, isNull := text()
		pairs = append(pairs, hstore.Pair{Key: key, Value: value, IsNull: isNull})
	}
	if count < 0 || len(data) > 0 {
		return Null, errBinary()
	}
	return NewHstore(pairs)
}

func sendHstore(_ *Type, _ *Style, buf []byte, v Value) []byte {
	m := v.Hstore()
	buf = appendUint32s(buf, uint32(m.Len()))
	for i := range m.Len() {
		p := m.At(i)
		buf = append(appendUint32s(buf, uint32(len(p.Key))), p.Key...)
		if p.IsNull {
			buf = appendUint32s(buf, math.MaxUint32)
		} else {
			buf = append(appendUint32s(buf, uint32(len(p.Value))), p.Value...)
		}
	}
	return buf
}
