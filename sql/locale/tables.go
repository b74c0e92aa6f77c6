package locale

import (
	_ "embed"
	"sort"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// These files are written by internal/tools/tablegen. Their numbers are hexadecimal.
var (
	//go:embed version.txt
	versionFile string
	// A line has a character, its lower case, its upper case and its folded case.
	//
	//go:embed cases.txt
	casesFile string
	// A line has a character, and the classes of all from it up to that of the next line.
	//
	//go:embed classes.txt
	classesFile string
)

// UnicodeVersion returns the version of Unicode that the tables follow.
func UnicodeVersion() string { return strings.TrimSpace(versionFile) }

func parseRune(digits string) rune {
	code, err := strconv.ParseInt(digits, 16, 32)
	if err != nil {
		panic(err)
	}
	return rune(code)
}

type cases struct{ lower, upper, folded rune }

type caseMappings struct {
	of map[rune]cases
	// sources lists the other characters that have a given one as their lower or upper case.
	sources map[rune][]rune
}

var caseTable = sync.OnceValue(func() *caseMappings {
	t := &caseMappings{of: map[rune]cases{}, sources: map[rune][]rune{}}
	for line := range strings.Lines(casesFile) {
		fields := strings.Fields(line)
		r := parseRune(fields[0])
		c := cases{parseRune(fields[1]), parseRune(fields[2]), parseRune(fields[3])}
		t.of[r] = c
		for _, mapped := range []rune{c.lower, c.upper} {
			if mapped != r {
				t.sources[mapped] = append(t.sources[mapped], r)
			}
		}
	}
	return t
})

type classRanges struct {
	starts  []rune
	classes []Class
	ascii   [utf8.RuneSelf]Class
}

func (t *classRanges) find(r rune) Class {
	return t.classes[sort.Search(len(t.starts), func(i int) bool { return t.starts[i] > r })-1]
}

var classTable = sync.OnceValue(func() *classRanges {
	named := map[string]Class{
		"alpha": Alpha, "digit": Digit, "graph": Graph, "lower": Lower, "print": Print, "punct": Punct, "space": Space, "upper": Upper,
	}
	t := &classRanges{starts: []rune{0}, classes: []Class{0}}
	for line := range strings.Lines(classesFile) {
		fields := strings.Fields(line)
		var classes Class
		for _, name := range fields[1:] {
			classes |= named[name]
		}
		t.starts = append(t.starts, parseRune(fields[0]))
		t.classes = append(t.classes, classes)
	}
	for r := range t.ascii {
		t.ascii[r] = t.find(rune(r))
	}
	return t
})
