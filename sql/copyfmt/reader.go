package copyfmt

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Reader reads the rows of a COPY FROM.
type Reader struct {
	in      *bufio.Reader
	options Options
	table   string
	columns []Column
	style   *types.Style
	lines   lineReader
	fields  []field
	started bool
	header  string
	skipped int64
	// Notify takes the notices about rows that ON_ERROR skips.
	Notify func(*pgerr.Error)
}

// NewReader returns a reader of r. The table's name is used only in errors.
func NewReader(r io.Reader, o Options, table string, columns []Column, style *types.Style) *Reader {
	if o.encoding != nil && !o.Binary {
		r = transform.NewReader(r, o.encoding.Decoder())
	}
	reader := &Reader{in: bufio.NewReaderSize(r, 64<<10), options: o, table: table, columns: columns, style: style}
	reader.lines = newLineReader(reader.in, &reader.options)
	return reader
}

// Where returns the context line for an error about the row last read.
func (r *Reader) Where() string { return fmt.Sprintf("COPY %s, line %d", r.table, r.lines.number) }

// Next fills row with one value a column and then, under the DEFAULT option,
// with whether each column asked for its default. It returns io.EOF after the last row.
func (r *Reader) Next(row []types.Value) error {
	var err error
	if r.options.Binary {
		err = r.nextBinary(row)
	} else {
		err = r.nextText(row)
	}
	if err == io.EOF && r.skipped > 0 && r.options.verbosity != "silent" {
		rows := "rows were"
		if r.skipped == 1 {
			rows = "row was"
		}
		r.Notify(pgerr.Notice(pgerr.SuccessfulCompletion, "%d %s skipped due to data type incompatibility", r.skipped, rows))
	}
	if err == nil || err == io.EOF {
		return err
	}
	e := pgerr.From(err)
	if e.Where == "" {
		e.Where = r.Where()
	}
	undecodable := e.Code == pgerr.CharacterNotInRepertoire || e.Code == pgerr.UntranslatableCharacter
	if undecodable && r.options.encoding != nil && e.Hint == "" {
		return e.WithHint("Check that the ENCODING option names the file's encoding.")
	}
	return e
}

func (r *Reader) nextText(row []types.Value) error {
	for {
		line, err := r.nextLine()
		if err != nil {
			return err
		}
		blank := strings.TrimLeft(line, " ") == ""
		if r.options.header && !r.started {
			r.started = !blank || len(r.columns) == 0
			if r.started && r.options.matchHeader {
				err = r.checkHeader(line)
			}
			r.header = strings.Clone(line)
		} else if err = r.parseRow(line, row); err == nil {
			r.started = true
			return nil
		}
		if bad, ok := err.(*badValue); ok && !blank {
			err = r.reject(bad)
		}
		if err != nil && !blank {
			return r.explain(pgerr.From(err), line)
		}
	}
}

// badValue is a field that its column's type refuses.
type badValue struct {
	error
	column, text string
}

// reject returns the error for a bad value, or nil if its row is to be skipped.
func (r *Reader) reject(bad *badValue) error {
	o, e := &r.options, pgerr.From(bad.error)
	if o.skipBadRows && e.Code != pgerr.FeatureNotSupported {
		r.skipped++
		if o.verbosity == "verbose" {
			r.Notify(pgerr.Notice(pgerr.SuccessfulCompletion,
				`skipping row due to data type incompatibility at line %d for column "%s": "%s"`,
				r.lines.number, bad.column, excerpt(bad.text)))
		}
		r.started = true
		if o.rejectLimit == 0 || r.skipped <= o.rejectLimit {
			return nil
		}
		e = pgerr.New(pgerr.InvalidTextRepresentation, "skipped more than REJECT_LIMIT (%d) rows due to data type incompatibility",
			o.rejectLimit)
	}
	e.Where = fmt.Sprintf(`%s, column %s: "%s"`, r.Where(), bad.column, excerpt(bad.text))
	return e
}

func (r *Reader) nextLine() (string, error) {
	if r.lines.number == 0 {
		if err := r.skipByteOrderMark(); err != nil {
			return "", err
		}
	}
	line, err := r.lines.next()
	if err != nil {
		return "", err
	}
	if line == `\.` {
		// In CSV this is data, unless it is the end marker that older clients send.
		if _, err := r.in.Peek(1); err == io.EOF || !r.options.csv {
			return "", io.EOF
		}
	}
	if err := parser.CheckText(line); err != nil {
		return "", pgerr.From(err).WithHint(
			"If the file is not in UTF-8, name its encoding with the ENCODING option, such as ENCODING 'WIN1252'.")
	}
	return line, nil
}

func (r *Reader) skipByteOrderMark() error {
	const mark = "\uFEFF"
	start, err := r.in.Peek(len(mark))
	switch text := string(start); {
	case err != nil && err != io.EOF:
		return err
	case text == mark:
		_, err = r.in.Discard(len(mark))
		return err
	case strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff"):
		r.lines.number++
		return pgerr.From(parser.CheckText(text)).WithHint("The file is in UTF-16. Save it as UTF-8.")
	}
	return nil
}

func (r *Reader) checkHeader(line string) (err error) {
	r.fields, err = r.options.split(r.fields[:0], line)
	if err != nil {
		return err
	}
	if len(r.fields) != len(r.columns) {
		return badFormat("wrong number of fields in header line: got %d, expected %d", len(r.fields), len(r.columns))
	}
	for i, f := range r.fields {
		if f.text != r.columns[i].Name {
			return badFormat(`column name mismatch in header line field %d: got "%s", expected "%s"`, i+1, f.text, r.columns[i].Name)
		}
	}
	return nil
}

func (r *Reader) parseRow(line string, row []types.Value) (err error) {
	o := &r.options
	r.fields, err = o.split(r.fields[:0], line)
	if err != nil {
		return err
	}
	if len(r.fields) > len(r.columns) && line != "" {
		return badFormat("extra data after last expected column")
	}
	if len(r.fields) < len(r.columns) {
		return badFormat(`missing data for column "%s"`, r.columns[len(r.fields)].Name)
	}
	for i := range r.columns {
		f, column := &r.fields[i], &r.columns[i]
		if f.isDefault && !column.HasDefault {
			return badFormat("unexpected default marker in COPY data").WithDetail(`Column "%s" has no default value.`, column.Name)
		}
		if o.defaults {
			row[len(r.columns)+i] = types.NewBool(f.isDefault)
		}
		if f.isDefault || f.null && !o.forceNotNull[i] || f.quoted && o.forceNull[i] && f.text == o.null {
			row[i] = types.Null
			continue
		}
		if f.escaped {
			if err := parser.CheckText(f.text); err != nil {
				return err
			}
		}
		row[i], err = column.Type.Parse(r.style, f.text)
		if err == nil && column.Typmod >= 0 {
			row[i], err = column.Type.ApplyTypmod(row[i], column.Typmod, false)
		}
		if err != nil {
			return &badValue{err, column.Name, f.text}
		}
	}
	return nil
}

// explain adds the line to an error, and a hint where an option is the fix.
func (r *Reader) explain(e *pgerr.Error, line string) error {
	if e.Where == "" {
		e.Where = fmt.Sprintf(`%s: "%s"`, r.Where(), excerpt(line))
	}
	if len(r.fields) != len(r.columns) {
		for _, delimiter := range []byte(";,\t|") {
			other := r.options
			other.delimiter = delimiter
			if fields, _ := other.split(nil, line); len(fields) != len(r.columns) {
				continue
			}
			switch {
			case delimiter == '\t':
				return e.WithHint(`The fields seem to be separated by tabs. Use the option DELIMITER E'\t'.`)
			case !other.csv:
				return e.WithHint(`The fields seem to be separated by "%c". Use the options FORMAT csv and DELIMITER '%[1]c'.`, delimiter)
			}
			return e.WithHint(`The fields seem to be separated by "%c". Use the option DELIMITER '%[1]c'.`, delimiter)
		}
	} else if !r.started && !strings.ContainsAny(line, "0123456789") || !r.started && r.namesColumn() {
		return e.WithHint("If the first line holds the column names, use the option HEADER.")
	}
	return r.explainColumns(e)
}

// explainColumns adds a hint if the header or the line shows that the file has other columns than the COPY.
func (r *Reader) explainColumns(e *pgerr.Error) error {
	header, _ := r.options.split(nil, r.header)
	var names, wanted []string
	for _, c := range r.columns {
		wanted = append(wanted, c.Name)
	}
	for _, f := range header {
		if i := slices.IndexFunc(wanted, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(f.text)) }); i >= 0 {
			names = append(names, wanted[i])
		}
	}
	switch last := len(r.fields) - 1; {
	case len(names) > 0 && len(names) == len(header) && !slices.Equal(names, wanted):
		for i := range names {
			names[i] = types.QuoteIdent(names[i])
		}
		return e.WithHint("To follow the file's header, list the columns after the table's name: (%s).", strings.Join(names, ", "))
	case last == len(r.columns) && r.fields[last].text == "":
		return e.WithHint("The line ends with a delimiter, which starts another field.")
	case last >= len(r.columns):
		return e.WithHint("The line has %d fields, and the COPY has %d columns.", len(r.fields), len(r.columns))
	case r.options.header && last+1 == len(r.columns) && r.namesColumn():
		return e.WithHint("This line seems to hold the column names. HEADER skips only one line, so remove those above it.")
	}
	return e
}

func (r *Reader) namesColumn() bool {
	for i, f := range r.fields {
		if strings.EqualFold(strings.TrimSpace(f.text), r.columns[i].Name) {
			return true
		}
	}
	return false
}

func excerpt(text string) string {
	const most = 100
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
