package copyfmt

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/transform"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Reader reads the rows of a COPY FROM.
type Reader struct {
	// Notify receives the notices about rows that ON_ERROR skips.
	Notify func(*pgerr.Error)

	in      *bufio.Reader
	options Options
	table   string
	columns []Column
	style   *types.Style

	lines   lineReader
	fields  []field // of the current line
	started bool    // the header or the first row has been read
	header  string  // the header line, kept for hints
	skipped int64   // the rows that ON_ERROR has skipped
}

const readBufferBytes = 64 << 10

// NewReader returns a reader of r. The table's name is used only in errors.
func NewReader(r io.Reader, o Options, table string, columns []Column, style *types.Style) *Reader {
	if o.encoding != nil && !o.Binary {
		r = transform.NewReader(r, o.encoding.Decoder())
	}
	reader := &Reader{in: bufio.NewReaderSize(r, readBufferBytes), options: o, table: table, columns: columns, style: style}
	reader.lines = newLineReader(reader.in, &reader.options)
	return reader
}

// Where returns the context line for an error about the row last read.
func (r *Reader) Where() string { return fmt.Sprintf("COPY %s, line %d", r.table, r.lines.number) }

// Next reads one row into row, with a value for each column. Under the DEFAULT option, row must be
// twice as long: its second half says which columns asked for their default. Next returns io.EOF
// after the last row.
func (r *Reader) Next(row []types.Value) error {
	var err error
	if r.options.Binary {
		err = r.nextBinary(row)
	} else {
		err = r.nextText(row)
	}
	if err == nil {
		return nil
	}
	if err == io.EOF {
		r.reportSkipped()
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

func (r *Reader) reportSkipped() {
	if r.skipped == 0 || r.options.verbosity == "silent" {
		return
	}
	rows := "rows were"
	if r.skipped == 1 {
		rows = "row was"
	}
	r.Notify(pgerr.Notice(pgerr.SuccessfulCompletion, "%d %s skipped due to data type incompatibility", r.skipped, rows))
}

// nextText reads lines until one gives a row. It passes over the header, rows that
// ON_ERROR skips, and blank lines that are not valid rows.
func (r *Reader) nextText(row []types.Value) error {
	for {
		line, err := r.nextLine()
		if err != nil {
			return err
		}
		if r.options.header && !r.started {
			if err := r.readHeader(line); err != nil {
				return r.explain(pgerr.From(err), line)
			}
			continue
		}
		err = r.parseRow(line, row)
		if err == nil {
			r.started = true
			return nil
		}
		if isBlank(line) {
			continue
		}
		if bad, ok := err.(*badValue); ok {
			err = r.reject(bad)
		}
		if err != nil {
			return r.explain(pgerr.From(err), line)
		}
	}
}

func isBlank(line string) bool { return strings.TrimLeft(line, " ") == "" }

// readHeader takes line for the header, unless it is a blank line above that.
func (r *Reader) readHeader(line string) error {
	if isBlank(line) {
		r.started = len(r.columns) == 0 // then the header itself is blank
		return nil
	}
	r.started = true
	r.header = strings.Clone(line)
	if r.options.matchHeader {
		return r.checkHeader(line)
	}
	return nil
}

// badValue is a field that its column's type refuses.
type badValue struct {
	error
	column, text string
}

// reject returns the error for a bad value, or nil if its row is to be skipped.
func (r *Reader) reject(bad *badValue) error {
	o := &r.options
	e := pgerr.From(bad.error)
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

// nextLine returns the text of the next row, checked to be UTF-8, or io.EOF at the end of the data.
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
		f := &r.fields[i]
		column := &r.columns[i]
		if f.isDefault && !column.HasDefault {
			return badFormat("unexpected default marker in COPY data").WithDetail(`Column "%s" has no default value.`, column.Name)
		}
		if o.hasDefaultMark {
			row[len(r.columns)+i] = types.NewBool(f.isDefault)
		}
		isNull := f.null && !o.forceNotNull[i] || f.quoted && o.forceNull[i] && f.text == o.null
		if isNull || f.isDefault {
			row[i] = types.Null
			if f.isDefault {
				continue
			}
			if err := column.Type.Check(r.style, types.Null); err != nil {
				return &badValue{err, column.Name, f.text}
			}
			continue
		}
		if f.escaped { // an escape such as \xff can make any byte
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
