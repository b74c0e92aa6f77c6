package subscriber

import (
	"strings"
	"testing"

	"github.com/jackc/pglogrepl"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// tuple takes a word for each column: "null", "unchanged", or a value.
func tuple(words string) *pglogrepl.TupleData {
	if words == "" {
		return nil
	}
	data := &pglogrepl.TupleData{}
	for word := range strings.FieldsSeq(words) {
		datum := &pglogrepl.TupleDataColumn{DataType: pglogrepl.TupleDataTypeText, Data: []byte(word)}
		if word == "null" || word == "unchanged" {
			datum = &pglogrepl.TupleDataColumn{DataType: word[0]}
		}
		data.Columns = append(data.Columns, datum)
	}
	return data
}

func TestShapeOfAChange(t *testing.T) {
	target := &target{remote: &pglogrepl.RelationMessage{}, columns: []column{
		{Column: &catalog.Column{Typmod: -1}, typ: types.Int4, isKey: true, isIndexed: true},
		{Column: &catalog.Column{Typmod: -1}, typ: types.Text, isKey: true},
		{Column: &catalog.Column{Typmod: -1}, typ: types.Text},
	}}
	for _, c := range []struct {
		old, updated string
		shape        []byte
		params       int
		code         pgerr.Code
	}{
		{"", "1 a null", []byte{insertRow, assigned, assigned, assigned}, 3, ""},
		{"1 a b", "2 a unchanged", []byte{updateRow, assigned | equals, assigned | matches, 0}, 4, ""},
		{"null null null", "", []byte{deleteRow, isNull, matches, 0}, 1, ""},
		{"", "1 a unchanged", nil, 0, pgerr.ObjectNotInPrerequisiteState},
		{"", "one a b", nil, 0, pgerr.InvalidTextRepresentation},
		{"", "1 \xff b", nil, 0, pgerr.CharacterNotInRepertoire},
		{"1 a", "", nil, 0, pgerr.ProtocolViolation},
	} {
		got, err := target.decode(types.DefaultStyle(), tuple(c.old), tuple(c.updated))
		if c.code != "" && !pgerr.Is(err, c.code) {
			t.Errorf("%q to %q: got %v, want %s", c.old, c.updated, err, c.code)
		}
		if c.code == "" && (err != nil || string(got.shape) != string(c.shape) || len(got.params) != c.params) {
			t.Errorf("%q to %q: got %v, %v", c.old, c.updated, got, err)
		}
	}
}

func TestMessagesThatAreCutShort(t *testing.T) {
	const insert = "I\x00\x00\x00\x01N\x00\x01t\x00\x00\x00\x02ab"
	for length := 1; length <= len(insert); length++ {
		_, err := parse([]byte(insert[:length])[:length:length])
		if isWhole := length == len(insert); isWhole && err != nil || !isWhole && !pgerr.Is(err, pgerr.ProtocolViolation) {
			t.Errorf("%d bytes: %v", length, err)
		}
	}
}
