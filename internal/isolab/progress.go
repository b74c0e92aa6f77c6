package isolab

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	defaultWidth = 120
	// A terminal's one line is redrawn often. A log gets a new line now and then.
	redrawInterval, logInterval = 100 * time.Millisecond, 2 * time.Second
)

// widthOf returns the columns of the terminal that w is, or 0.
func widthOf(w io.Writer) int {
	if file, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return width
		}
	}
	return 0
}

// progress says how far a command has come. Failing to say so is not an error.
type progress struct {
	out   io.Writer
	width int // 0 unless out is a terminal

	mu   sync.Mutex
	next time.Time
}

func (l *Lab) newProgress() *progress { return &progress{out: l.Stderr, width: widthOf(l.Stderr)} }

func (p *progress) update(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch now := time.Now(); {
	case now.Before(p.next):
	case p.width > 0:
		p.next = now.Add(redrawInterval)
		_, _ = fmt.Fprintf(p.out, "\r%.*s\x1b[K", p.width-1, fmt.Sprintf(format, args...))
	default:
		p.next = now.Add(logInterval)
		_, _ = fmt.Fprintf(p.out, format+"\n", args...)
	}
}

func (p *progress) clear() {
	if p.width > 0 {
		_, _ = fmt.Fprint(p.out, "\r\x1b[K")
	}
}
