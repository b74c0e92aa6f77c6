package json

import (
	"cmp"
	"strings"
)

// Compare orders two whole jsonb values. As in PostgreSQL, an empty array sorts first, at the top level only.
func Compare(a, b Binary) int {
	switch {
	case a == b:
		return 0
	case a == EmptyArray:
		return -1
	case b == EmptyArray:
		return 1
	}
	return compareItems(a, b)
}

func compareItems(a, b Binary) int {
	switch {
	case a.Kind() != b.Kind():
		return cmp.Compare(a.Kind(), b.Kind())
	case a.Kind() == Number && a != b:
		return a.Number().Cmp(b.Number())
	case a.Kind().IsScalar():
		return strings.Compare(a.Text(), b.Text())
	case a.Len() != b.Len():
		return cmp.Compare(a.Len(), b.Len())
	}
	for i := range a.Len() {
		if order := strings.Compare(a.Key(i), b.Key(i)); order != 0 {
			return order
		}
		if order := compareItems(a.At(i), b.At(i)); order != 0 {
			return order
		}
	}
	return 0
}

// Contains is jsonb's @>, without the special case of a scalar in a top-level array.
// Two arrays take quadratic time, so it asks now and then whether to give up.
func (b Binary) Contains(part Binary, interrupted func() error) (bool, error) {
	if b.Kind() != part.Kind() {
		return false, nil
	}
	if b.Kind().IsScalar() {
		return compareItems(b, part) == 0, nil
	}
	for i := range part.Len() {
		found, err := b.containsItem(part.Key(i), part.At(i), interrupted)
		if !found {
			return false, err
		}
	}
	return true, nil
}

func (b Binary) containsItem(key string, want Binary, interrupted func() error) (bool, error) {
	if b.Kind() == Object {
		if i := b.Find(key); i >= 0 {
			return b.At(i).Contains(want, interrupted)
		}
		return false, nil
	}
	if err := interrupted(); err != nil {
		return false, err
	}
	for i := range b.Len() {
		found, err := b.At(i).Contains(want, interrupted)
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// HasKey is jsonb's ?. It reports whether name is a key of an object, a string in an array, or the string that b itself is.
func (b Binary) HasKey(name string) bool {
	if b.Kind() != Array {
		return b.Find(name) >= 0 || b.Kind() == String && b.Text() == name
	}
	for i := range b.Len() {
		if item := b.At(i); item.Kind() == String && item.Text() == name {
			return true
		}
	}
	return false
}
