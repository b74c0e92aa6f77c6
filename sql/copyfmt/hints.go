package copyfmt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// explain adds the line to an error, and a hint if an option seems to be the fix.
func (r *Reader) explain(e *pgerr.Error, line string) error {
	if e.Where == "" {
		e.Where = fmt.Sprintf(`%s: "%s"`, r.Where(), excerpt(line))
	}
	var hint string
	if len(r.fields) != len(r.columns) {
		hint = r.delimiterHint(line)
	} else if !r.started && (!strings.ContainsAny(line, "0123456789") || r.namesColumn()) {
		hint = "If the first line holds the column names, use the option HEADER."
	}
	if hint == "" {
		hint = r.columnsHint()
	}
	if hint == "" {
		return e
	}
	return e.WithHint("%s", hint)
}

// delimiterHint names a common delimiter that would split line into the right number of fields, if there is one.
func (r *Reader) delimiterHint(line string) string {
	for _, delimiter := range []byte(";,\t|") {
		other := r.options
		other.delimiter = delimiter
		fields, _ := other.split(nil, line)
		switch {
		case len(fields) != len(r.columns):
			continue
		case delimiter == '\t':
			return `The fields seem to be separated by tabs. Use the option DELIMITER E'\t'.`
		case !other.csv:
			return fmt.Sprintf(`The fields seem to be separated by "%c". Use the options FORMAT csv and DELIMITER '%[1]c'.`, delimiter)
		}
		return fmt.Sprintf(`The fields seem to be separated by "%c". Use the option DELIMITER '%[1]c'.`, delimiter)
	}
	return ""
}

// columnsHint returns a hint if the header or the current line shows that the file has other columns than the COPY.
func (r *Reader) columnsHint() string {
	if names := r.reorderedHeader(); names != nil {
		return fmt.Sprintf("To follow the file's header, list the columns after the table's name: (%s).", strings.Join(names, ", "))
	}
	fields, columns := len(r.fields), len(r.columns)
	switch {
	case fields == columns+1 && r.fields[fields-1].text == "":
		return "The line ends with a delimiter, which starts another field."
	case fields > columns:
		return fmt.Sprintf("The line has %d fields, and the COPY has %d columns.", fields, columns)
	case r.options.header && fields == columns && r.namesColumn():
		return "This line seems to hold the column names. HEADER skips only one line, so remove those above it."
	}
	return ""
}

// reorderedHeader returns the header's names, quoted as SQL, if all are columns of
// the COPY but they are not its column list. Otherwise it returns nil.
func (r *Reader) reorderedHeader() (names []string) {
	header, _ := r.options.split(nil, r.header)
	differs := len(header) != len(r.columns)
	for position, f := range header {
		i := slices.IndexFunc(r.columns, f.isNameOf)
		if i < 0 {
			return nil
		}
		differs = differs || r.columns[i].Name != r.columns[position].Name
		names = append(names, types.QuoteIdent(r.columns[i].Name))
	}
	if !differs {
		return nil
	}
	return names
}

func (f field) isNameOf(c Column) bool { return strings.EqualFold(strings.TrimSpace(f.text), c.Name) }

// namesColumn reports whether a field of the current line holds the name of its own column.
func (r *Reader) namesColumn() bool {
	for i, f := range r.fields {
		if f.isNameOf(r.columns[i]) {
			return true
		}
	}
	return false
}

// excerpt shortens text for an error message.
func excerpt(text string) string {
	const maxBytes = 100
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "..."
}
