// Package types defines SQL values and types: how they read and print in text
// and binary, how they sort, and their stored and key encodings. It is internal
// to txdb.
//
// A Value does not know its type. The caller does, and picks the accessor.
package types

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"
	"unsafe"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/numeric"
)

type kind uint8

const (
	kindNull kind = iota
	// bool, integers, oid and reg*, xid, "char", date, time and timestamps
	kindInt
	// float4, float8, and an enum as its label's Order
	kindFloat
	// text types, bytea, uuid (16 bytes), json, jsonb (see json.Load), void
	kindString
	kindNumeric
	kindInterval
	kindArray
	kindRecord
)

// Value is one immutable SQL value in 24 bytes. The zero Value is NULL.
//
// It must not gain a fifth field: the compiler would no longer keep it in registers.
type Value struct {
	kind         kind
	scaleAndForm int32          // a numeric's scale, above its form
	n            int64          // the integer, float bits, string length or small coefficient
	p            unsafe.Pointer // what it points to depends on kind, which accessors check
}

const formBits = 8

// Null is the NULL of every type.
var Null Value

// MaxValueSize is the most bytes that one value may hold.
const MaxValueSize = 1<<30 - 1

// CheckSize refuses to build a value of more than MaxValueSize bytes.
func CheckSize(bytes int64) error {
	if bytes > MaxValueSize {
		return pgerr.New(pgerr.ProgramLimitExceeded, "requested length too large")
	}
	return nil
}

// NewInt returns a value of any type that is held as an integer.
func NewInt(n int64) Value { return Value{kind: kindInt, n: n} }

// NewBool returns a boolean.
func NewBool(b bool) Value {
	if b {
		return NewInt(1)
	}
	return NewInt(0)
}

// NewFloat returns a float8, or a float4 if f was rounded to one.
func NewFloat(f float64) Value { return Value{kind: kindFloat, n: int64(math.Float64bits(f))} }

// NewString returns a value of any type that is held as bytes.
func NewString(s string) Value {
	if s == "" {
		return Value{kind: kindString}
	}
	return Value{kind: kindString, n: int64(len(s)), p: unsafe.Pointer(unsafe.StringData(s))}
}

// NewTimestamp returns the timestamptz of an instant.
func NewTimestamp(t time.Time) Value { return NewInt(datetime.FromTime(t)) }

// NewNumeric returns a numeric.
func NewNumeric(x numeric.Number) Value {
	return Value{kind: kindNumeric, scaleAndForm: x.Scale<<formBits | int32(uint8(x.Form)), n: x.Small, p: unsafe.Pointer(x.Big)}
}

// NewInterval returns an interval.
func NewInterval(iv datetime.Interval) Value {
	return Value{kind: kindInterval, p: unsafe.Pointer(&iv)}
}

// NewArray returns an array, which must not change afterwards.
func NewArray(a *Array) Value { return Value{kind: kindArray, p: unsafe.Pointer(a)} }

// NewRecord returns a record, which must not change afterwards.
func NewRecord(r *Record) Value { return Value{kind: kindRecord, p: unsafe.Pointer(r)} }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.kind == kindNull }

// Int returns the integer that v holds.
func (v Value) Int() int64 { return v.n }

// Bool reports whether v is true. NULL is not.
func (v Value) Bool() bool { return v.n != 0 }

// Float returns the float that v holds.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.n)) }

// wrongKind is the panic of an accessor that was given another kind of value.
type wrongKind struct{ have, want kind }

func (w wrongKind) Error() string {
	return fmt.Sprintf("value of kind %d read as kind %d", w.have, w.want)
}

func (v Value) pointer(want kind) unsafe.Pointer {
	if v.kind != want {
		panic(wrongKind{v.kind, want})
	}
	return v.p
}

// Str returns the bytes that v holds.
func (v Value) Str() string { return unsafe.String((*byte)(v.pointer(kindString)), v.n) }

// Numeric returns the number that v holds.
func (v Value) Numeric() numeric.Number {
	return numeric.Number{
		Small: v.n,
		Big:   (*big.Int)(v.pointer(kindNumeric)),
		Scale: v.scaleAndForm >> formBits,
		Form:  numeric.Form(v.scaleAndForm),
	}
}

// Interval returns the interval that v holds.
func (v Value) Interval() datetime.Interval { return *(*datetime.Interval)(v.pointer(kindInterval)) }

// Array returns the array that v holds.
func (v Value) Array() *Array { return (*Array)(v.pointer(kindArray)) }

// Record returns the record that v holds.
func (v Value) Record() *Record { return (*Record)(v.pointer(kindRecord)) }

// ValueSize is the size of a Value itself.
const ValueSize = int(unsafe.Sizeof(Value{}))

// Size returns roughly how many heap bytes v keeps alive.
func (v Value) Size() int {
	switch v.kind {
	case kindString:
		return int(v.n)
	case kindNumeric:
		if c := v.Numeric().Big; c != nil {
			return 40 + c.BitLen()/8
		}
	case kindInterval:
		return 16
	case kindArray:
		return 56 + sizeOfAll(v.Array().Elems)
	case kindRecord:
		return 48 + sizeOfAll(v.Record().Values)
	}
	return 0
}

func sizeOfAll(values []Value) int {
	size := len(values) * ValueSize
	for _, v := range values {
		size += v.Size()
	}
	return size
}

// Clone returns a copy of v that shares no memory with a decode buffer.
func (v Value) Clone() Value {
	switch v.kind {
	case kindString:
		return NewString(strings.Clone(v.Str()))
	case kindArray:
		return NewArray(&Array{Elems: cloneAll(v.Array().Elems), Dims: v.Array().Dims})
	case kindRecord:
		return NewRecord(&Record{Fields: v.Record().Fields, Values: cloneAll(v.Record().Values)})
	}
	return v
}

func cloneAll(values []Value) []Value {
	clones := make([]Value, len(values))
	for i, v := range values {
		clones[i] = v.Clone()
	}
	return clones
}
