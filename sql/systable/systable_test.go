package systable

import (
	"strings"
	"testing"
	"time"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

func TestValues(t *testing.T) {
	r := function.NewRegistry()
	r.AddTypes(types.Builtin()...)
	const list = "n:int4 limit:int4=-1 kind:char names:_text keys:int2vector at:timestamptz"
	for _, c := range []struct {
		columns *Columns
		row     Row
		want    string
	}{
		{ParseColumns(r, list), Row{}, "0|-1||NULL|NULL|NULL"},
		{ParseNullColumns(r, list), Row{"n": uint32(7)}, "7|NULL|NULL|NULL|NULL|NULL"},
		{ParseColumns(r, list), Row{"kind": "rows", "names": []string{"a"}, "keys": []int{1, 2}}, "0|-1|r|{a}|1 2|NULL"},
		{
			ParseColumns(r, list), Row{"limit": When(false, 1), "names": []string{}, "keys": []int{}, "at": time.Time{}},
			"0|NULL||NULL||NULL",
		},
	} {
		var texts []string
		for i, v := range c.columns.Values(c.row) {
			text := "NULL"
			if !v.IsNull() {
				text = c.columns.Fields[i].Type.Text(types.DefaultStyle(), v)
			}
			texts = append(texts, text)
		}
		if got := strings.Join(texts, "|"); got != c.want {
			t.Errorf("%v: got %s, want %s", c.row, got, c.want)
		}
	}
}
