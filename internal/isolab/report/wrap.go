package report

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Printable escapes control characters, so that a value cannot send commands to a terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			out.WriteString("  ")
		case r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func runeWidth(r rune) int {
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	if unicode.Is(unicode.Mn, r) {
		return 0
	}
	return 1
}

// columns returns the width of a text on a terminal.
func columns(text string) (n int) {
	for _, r := range text {
		n += runeWidth(r)
	}
	return n
}

func padding(text string, to int) string { return strings.Repeat(" ", max(0, to-columns(text))) }

// wrap breaks lines at spaces, or anywhere if it must.
func wrap(text string, limit int) (lines []string) {
	for line := range strings.SplitSeq(Printable(text), "\n") {
		start := 0  // the offset at which the current output line starts
		used := 0   // its width so far
		space := -1 // the offset of the last space at which it could break
		for at, r := range line {
			if r == ' ' && at > start && line[at-1] != ' ' {
				space = at
			}
			used += runeWidth(r)
			if used <= limit || at == start {
				continue
			}
			if space > start {
				lines = append(lines, line[start:space])
				start = space + 1
			} else {
				lines = append(lines, line[start:at])
				start = at
			}
			used = columns(line[start : at+len(string(r))])
		}
		lines = append(lines, line[start:])
	}
	return lines
}
