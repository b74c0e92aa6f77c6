// Package report presents the lab's results as text, JSON or one HTML file. It
// is internal to txdb.
//
// Each command has one function here. It builds the data for JSON, and a list of
// blocks that the text and HTML writers both lay out.
package report

import (
	"encoding/json"
	"io"
	"regexp"
	"strings"

	"github.com/txdb/txdb/internal/isolab/level"
)

// Format is a way to write a report.
type Format string

// The formats.
const (
	Text Format = "text"
	JSON Format = "json"
	HTML Format = "html"
)

// Report is a result that is ready to be written.
type Report struct {
	title  string
	blocks []block
	data   object
}

// Source says where a result came from, so that a report can name the commands that follow it up.
type Source struct {
	Server string
	// Flags repeats the flags that chose the server and the dialect, each after a space.
	Flags string
}

// command returns a "txdb lab" command line for the same server, at a level unless that is empty.
func (s Source) command(l level.Level, words ...string) string {
	if l != "" {
		words = append(words, "--level", l.Flag())
	}
	for i, word := range words {
		words[i] = ShellQuote(word)
	}
	return "txdb lab " + strings.Join(words, " ") + s.Flags
}

var shellWord = regexp.MustCompile(`^[\w./=:+-]+$`)

// ShellQuote makes one word of a text for a POSIX shell.
func ShellQuote(text string) string {
	if shellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Write writes the report. Text is wrapped to the width.
func (r *Report) Write(w io.Writer, format Format, width int) error {
	switch format {
	case JSON:
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r.data)
	case HTML:
		return r.writeHTML(w)
	}
	return r.writeText(w, width)
}

func (r *Report) add(blocks ...block) { r.blocks = append(r.blocks, blocks...) }

// block is a part of a report. Its HTML is the template that has the name of its type.
type block interface {
	text(w *textWriter)
}

type (
	heading   string
	paragraph string
	// verdict is a paragraph that states the main result. HTML highlights it.
	verdict string
	bullets []string
	// code is for copying, and is never wrapped.
	code  string
	table struct {
		Head []string
		Rows [][]string
		// Numbers is the first of the columns that are aligned to the right, or 0 for none.
		Numbers int
	}
)
