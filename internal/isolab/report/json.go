package report

import (
	"bytes"
	"encoding/json"
)

// object is a JSON object that keeps the order of its fields.
type object []field

type field struct {
	name  string
	value any
}

func (o *object) set(name string, value any) { *o = append(*o, field{name, value}) }

func (o *object) setIf(applies bool, name string, value any) {
	if applies {
		o.set(name, value)
	}
}

// MarshalJSON implements json.Marshaler.
func (o object) MarshalJSON() ([]byte, error) {
	out := bytes.NewBufferString("{")
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	separator := ""
	for _, f := range o {
		out.WriteString(separator)
		if err := encoder.Encode(f.name); err != nil {
			return nil, err
		}
		out.WriteString(":")
		if err := encoder.Encode(f.value); err != nil {
			return nil, err
		}
		separator = ","
	}
	return append(out.Bytes(), '}'), nil
}

// list keeps an empty list from being written as null.
func list[T any](items []T) []T { return append([]T{}, items...) }
