// Package progress says how far a long command has come. It is internal to txdb.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// A terminal's one line is redrawn often. A log gets a new line now and then.
const redrawInterval, logInterval = 100 * time.Millisecond, 2 * time.Second

// eraseToEnd makes a terminal clear the rest of the line.
const eraseToEnd = "\x1b[K"

// Width returns the columns of the terminal that w is, or 0.
func Width(w io.Writer) int {
	if file, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return width
		}
	}
	return 0
}

// Line is a status line. Failing to write it is not an error.
type Line struct {
	out   io.Writer
	width int // 0 unless out is a terminal

	mu   sync.Mutex
	next time.Time // updates before then are dropped
}

// New returns a line on out.
func New(out io.Writer) *Line { return &Line{out: out, width: Width(out)} }

// Update shows a new status, unless the last one is recent. Any goroutine may call it.
func (p *Line) Update(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Before(p.next) {
		return
	}
	status := fmt.Sprintf(format, args...)
	if p.width == 0 {
		p.next = now.Add(logInterval)
		_, _ = fmt.Fprintln(p.out, status)
		return
	}
	p.next = now.Add(redrawInterval)
	_, _ = fmt.Fprintf(p.out, "\r%.*s%s", p.width-1, status, eraseToEnd)
}

// Clear removes the status from a terminal.
func (p *Line) Clear() {
	if p.width > 0 {
		_, _ = fmt.Fprint(p.out, "\r"+eraseToEnd)
	}
}
