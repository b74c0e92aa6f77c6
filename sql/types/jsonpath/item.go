package jsonpath

import (
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/numeric"
)

// Item is a member of the sequence that a path gives: a JSON value, or a date or time.
type Item struct {
	// JSON is a string in ISO format if Time is set.
	JSON json.Binary
	Time *Time
}

// is reports whether the item is a JSON value of the given kind.
func (it Item) is(kind json.Kind) bool { return it.Time == nil && it.JSON.Kind() == kind }

func numberItem(x numeric.Number) Item { return Item{JSON: json.NewNumber(x)} }

func integerItem(n int64) Item { return numberItem(numeric.FromInt(n)) }

func stringItem(s string) Item { return Item{JSON: json.NewString(s)} }

// ArrayOf returns items as the elements of an array.
func ArrayOf(items []Item) (json.Binary, error) {
	b := json.NewBuilder(json.Array)
	for _, it := range items {
		b.Add("", it.JSON)
	}
	array := b.Binary()
	return array, array.Check()
}

// toInt32 rounds a number, and reports whether that fits 32 bits.
func toInt32(x numeric.Number) (int, bool) {
	n, ok := x.Int64()
	return int(n), ok && n == int64(int32(n))
}
