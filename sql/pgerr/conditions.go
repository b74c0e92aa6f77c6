package pgerr

import (
	_ "embed"
	"strings"
	"sync"
)

// conditionList has a line for each of PostgreSQL 18's error conditions: its SQLSTATE and its name.
//
//go:embed conditions.txt
var conditionList string

var conditions = sync.OnceValue(func() map[string][]Code {
	byName := map[string][]Code{}
	for line := range strings.Lines(conditionList) {
		fields := strings.Fields(line)
		byName[fields[1]] = append(byName[fields[1]], Code(fields[0]))
	}
	return byName
})

// Condition returns the codes that a name such as division_by_zero stands for, or nil. A few names have two.
func Condition(name string) []Code { return conditions()[name] }

// Valid reports whether the code is five digits or capital letters.
func (c Code) Valid() bool {
	return len(c) == 5 && strings.Trim(string(c), "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// Covers reports whether c is other, or is the class that other belongs to.
func (c Code) Covers(other Code) bool { return c == other || c[2:] == "000" && c[:2] == other[:2] }
