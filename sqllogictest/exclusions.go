package sqllogictest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Exclusions maps the end of a file's path to the lines of the records that do
// not count. An excluded statement is still sent; an excluded query is not.
type Exclusions map[string][]int

// ReadExclusions reads a list with one "file:line" a line. A # starts a comment.
func ReadExclusions(path string) (Exclusions, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	exclusions := Exclusions{}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\uFEFF"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		colon := strings.LastIndexByte(line, ':')
		number, err := strconv.Atoi(line[colon+1:])
		if colon < 1 || err != nil {
			return nil, fmt.Errorf("%s:%d: expected file:line, got %q", path, i+1, line)
		}
		exclusions[line[:colon]] = append(exclusions[line[:colon]], number)
	}
	return exclusions, nil
}

// linesOf returns the excluded lines of one file.
func (e Exclusions) linesOf(path string) map[int]bool {
	absolute, _ := filepath.Abs(path) // fails only without a working directory
	lines := map[int]bool{}
	for file, numbers := range e {
		if filepath.Clean(file) == filepath.Clean(path) || strings.HasSuffix(absolute, filepath.Join("/", file)) {
			for _, number := range numbers {
				lines[number] = true
			}
		}
	}
	return lines
}
