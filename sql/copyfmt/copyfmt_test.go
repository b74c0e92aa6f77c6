package copyfmt

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

var testColumns = []Column{{"id", types.Int4, -1, false}, {"name", types.Text, -1, true}}

func testOptions(t *testing.T, text string, from bool) Options {
	t.Helper()
	stmts, err := parser.Parse("COPY t FROM STDIN " + text)
	if err != nil {
		t.Fatal(err)
	}
	o, err := ParseOptions(stmts[0].Stmt.GetCopyStmt().Options, from, []string{"id", "name"})
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// convert reads data with one set of options and writes it with another.
func convert(t *testing.T, data, from, to string) (string, error) {
	t.Helper()
	var out strings.Builder
	r := NewReader(iotest.OneByteReader(strings.NewReader(data)), testOptions(t, from, true), "t", testColumns, types.DefaultStyle())
	w := NewWriter(&out, testOptions(t, to, false), testColumns, types.DefaultStyle())
	for row := make([]types.Value, 2); ; {
		err := r.Next(row)
		if err == io.EOF {
			err = w.Close()
			return out.String(), err
		}
		if err == nil {
			err = w.Write(row)
		}
		if err != nil {
			return "", err
		}
	}
}

func TestRead(t *testing.T) {
	for _, c := range []struct{ options, data, want string }{
		{"", "1\ta\\tb\\101\\x42\\\\\n2\t\\N\n\\.\n", "1\ta\\tbAB\\\\\n2\t\\N\n"},
		{"csv header", "\uFEFFid,name\r\n1,\"a\r\n\"\"b\"\r\n\r\n2,\r\n3,\"\"", "1\ta\\r\\n\"b\n2\t\\N\n3\t\n"},
		{"csv", "1,a\r2,b\r", "1\ta\n2\tb\n"},
		{"(format csv, delimiter ';', encoding 'windows-1252')", "1;caf\xe9\n", "1\tcafé\n"},
		{`(format csv, escape '\', force_null (name))`, "1,\"a\\\"\"\n2,\"\"\n", "1\ta\"\n2\t\\N\n"},
		{"(format csv, force_not_null (name), header match)", "id,name\n1,\n", "1\t\n"},
	} {
		if got, err := convert(t, c.data, c.options, ""); got != c.want {
			t.Errorf("%q with %q: got %q, %v; want %q", c.data, c.options, got, err, c.want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	const rows = "1\t\\N\n2\t\n\\N\té,\"\\\\\\n\\t|\n"
	formats := []string{"binary", "csv header", "(format csv, quote '|', escape '\\', null 'nil')", "(delimiter '|', encoding 'latin1')"}
	for _, options := range formats {
		encoded, err := convert(t, rows, "", options)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := convert(t, encoded, options, ""); got != rows {
			t.Errorf("%s: got %q, %v", options, got, err)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		options, data string
		code          pgerr.Code
		where, hint   string
	}{
		{"csv", "1;a\n", "22P04", `COPY t, line 1: "1;a"`, "DELIMITER ';'"},
		{"", "1,a\n", "22P04", `COPY t, line 1: "1,a"`, "FORMAT csv"},
		{"csv", "id,name\n", "22P02", `COPY t, line 1, column id: "id"`, "HEADER"},
		{"csv header", "Name,ID\na,1\n", "22P02", `COPY t, line 2, column id: "a"`, "(name, id)"},
		{"csv header", "Sales\nid,name\n", "22P02", `COPY t, line 2, column id: "id"`, "only one line"},
		{"csv", "1,a,\n", "22P04", `COPY t, line 1: "1,a,"`, "ends with a delimiter"},
		{"csv", "1,a,b\n", "22P04", `COPY t, line 1: "1,a,b"`, "3 fields"},
		{"csv", "1,a\n2,caf\xe9\n", "22021", "COPY t, line 2", "ENCODING"},
		{"csv", "\xff\xfe1\x00", "22021", "COPY t, line 1", "UTF-16"},
		{"csv", "1,\"a", "22P04", `COPY t, line 1: "1,"a"`, ""},
		{"", "1\ta\n2\tb\rc\n", "22P04", "COPY t, line 2", `\r`},
		{"", "1\t\\000\n", "22021", `COPY t, line 1: "1` + "\t" + `\000"`, ""},
		{"binary", binarySignature + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00", "22P04", "COPY t, line 1, column id", ""},
	} {
		_, err := convert(t, c.data, c.options, "")
		if !pgerr.Is(err, c.code) || pgerr.From(err).Where != c.where || !strings.Contains(pgerr.From(err).Hint, c.hint) {
			t.Errorf("%q with %q: got %#v", c.data, c.options, err)
		}
	}
}
