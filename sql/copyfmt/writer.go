package copyfmt

import (
	"io"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/types"
)

// Writer writes the rows of a COPY TO. Each row reaches the destination in one call of its Write.
type Writer struct {
	out     io.Writer
	options Options
	columns []Column
	style   *types.Style
	started bool   // the header has been written
	buf     []byte // the current row
	value   []byte // the text of the current value, before quoting
}

// NewWriter returns a writer to w.
func NewWriter(w io.Writer, o Options, columns []Column, style *types.Style) *Writer {
	return &Writer{out: w, options: o, columns: columns, style: style}
}

// Write writes one row.
func (w *Writer) Write(row []types.Value) error {
	if err := w.start(); err != nil {
		return err
	}
	if w.options.Binary {
		w.buf = w.appendBinaryRow(w.buf, row)
		return w.flush()
	}
	for i, column := range w.columns {
		if i > 0 {
			w.buf = append(w.buf, w.options.delimiter)
		}
		if row[i].IsNull() {
			w.buf = append(w.buf, w.options.null...)
			continue
		}
		w.value = column.Type.AppendText(w.style, w.value[:0], row[i])
		w.appendField(w.value, w.options.forceQuote[i])
	}
	return w.endLine()
}

// Close writes what must follow the rows. It does not close the destination.
func (w *Writer) Close() error {
	if err := w.start(); err != nil {
		return err
	}
	if !w.options.Binary {
		return nil
	}
	w.buf = append(w.buf, 0xff, 0xff) // endOfRows
	return w.flush()
}

// start writes the header, the first time that it is called.
func (w *Writer) start() error {
	if w.started {
		return nil
	}
	w.started = true
	if w.options.Binary {
		// Clients expect the header in the same message as the first row.
		w.buf = append(w.buf, binarySignature...)
		w.buf = append(w.buf, make([]byte, headerFieldsBytes)...)
	}
	if !w.options.header {
		return nil
	}
	for i, column := range w.columns {
		if i > 0 {
			w.buf = append(w.buf, w.options.delimiter)
		}
		w.appendField([]byte(column.Name), false)
	}
	return w.endLine()
}

func (w *Writer) appendField(text []byte, forceQuote bool) {
	switch {
	case !w.options.csv:
		w.appendEscaped(text)
	case forceQuote || w.needsQuotes(text):
		w.appendQuoted(text)
	default:
		w.buf = append(w.buf, text...)
	}
}

// appendEscaped appends a field in the text format.
func (w *Writer) appendEscaped(text []byte) {
	for _, c := range text {
		switch {
		case c < ' ' && strings.IndexByte(controlBytes, c) >= 0:
			w.buf = append(w.buf, '\\', controlLetters[strings.IndexByte(controlBytes, c)])
		case c == '\\' || c == w.options.delimiter:
			w.buf = append(w.buf, '\\', c)
		default:
			w.buf = append(w.buf, c)
		}
	}
}

// needsQuotes reports whether a bare CSV field would be read back as something else.
func (w *Writer) needsQuotes(text []byte) bool {
	o := &w.options
	looksLikeEndMarker := len(w.columns) <= 1 && string(text) == `\.`
	special := func(c byte) bool { return c == o.delimiter || c == o.quote || c == '\n' || c == '\r' }
	return string(text) == o.null || looksLikeEndMarker || slices.ContainsFunc(text, special)
}

func (w *Writer) appendQuoted(text []byte) {
	o := &w.options
	w.buf = append(w.buf, o.quote)
	for _, c := range text {
		if c == o.quote || c == o.escape {
			w.buf = append(w.buf, o.escape)
		}
		w.buf = append(w.buf, c)
	}
	w.buf = append(w.buf, o.quote)
}

func (w *Writer) endLine() (err error) {
	w.buf = append(w.buf, '\n')
	if w.options.encoding != nil {
		w.buf, err = w.options.encoding.Encode(w.buf[:0], string(w.buf))
		if err != nil {
			return err
		}
	}
	return w.flush()
}

func (w *Writer) flush() error {
	_, err := w.out.Write(w.buf)
	w.buf = w.buf[:0]
	return err
}
