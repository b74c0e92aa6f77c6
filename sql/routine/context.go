package routine

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// maxContextBytes bounds an error's context, since deep recursion repeats the text of a statement at each level.
const maxContextBytes = 64 << 10

// context describes the open calls as PostgreSQL's CONTEXT does, the innermost first.
func (r *Runner) context() string {
	var text strings.Builder
	for _, f := range slices.Backward(r.frames) {
		if text.Len() > maxContextBytes {
			break
		}
		if f.running != "" && f.routine.Language != catalog.LanguageSQL {
			fmt.Fprintf(&text, "SQL statement \"%s\"\n", f.running)
		}
		if f.routine.Name != "" { // the frame of Runner.Query has none
			text.WriteString(f.location() + "\n")
		}
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (f *frame) location() string {
	if f.routine.Language == catalog.LanguageSQL {
		if f.at == nil {
			return fmt.Sprintf(`SQL function "%s"`, f.routine.Name)
		}
		return fmt.Sprintf(`SQL function "%s" statement %d`, f.routine.Name, f.at.Line)
	}
	text := "PL/pgSQL function " + f.routine.Name
	if cat := f.conn.Catalog(); cat.Routine(f.routine.OID) != nil {
		text = "PL/pgSQL function " + cat.Signature(f.routine)
	}
	switch {
	case f.at == nil:
		return text
	case f.at.Kind == initializing:
		return fmt.Sprintf("%s line %d during statement block local variable initialization", text, f.at.Line)
	}
	return fmt.Sprintf("%s line %d at %s", text, f.at.Line, f.at.Kind)
}

// withContext adds the open calls to an error, unless one that was further in has done so.
func (r *Runner) withContext(err error) error {
	if err == nil {
		return nil
	}
	e := pgerr.From(err)
	if !e.InStoredCode {
		e.InStoredCode = true
		e.Offset = 0
		e.Where = strings.Trim(e.Where+"\n"+r.context(), "\n")
	}
	return e
}

// inStatement is withContext for an error of a statement that was running.
func (f *frame) inStatement(text string, err error) error {
	if err == nil {
		return nil
	}
	err = inQuery(text, err)
	if pgerr.From(err).InternalQuery != text {
		f.running = text
	}
	err = f.withContext(err)
	f.running = ""
	return err
}

// inQuery makes an error that points into a query of stored code quote that query, which the client has not sent.
func inQuery(text string, err error) error {
	e := pgerr.From(err)
	if e.Offset > 0 && e.Offset <= len(text)+1 {
		e.InternalQuery = text
		e.InternalPosition = utf8.RuneCountInString(text[:e.Offset-1]) + 1
	}
	e.Offset = 0
	return e
}

func withoutPosition(err error) error { return inQuery("", err) }
