package charset

import (
	"archive/zip"
	_ "embed"
	"io/fs"
	"sort"
	"strconv"
	"strings"
)

// packedTables is written by internal/tools/tablegen. It has NAME.decode and NAME.encode for each encoding, since the two
// directions are not each other's inverse. A line is a run: its first input, its first output and its length, in hexadecimal.
//
//go:embed tables.zip
var packedTables string

// table maps code numbers (see CodeNumber) to code points, or the reverse. Its runs are sorted by input.
type table []run

// run maps length consecutive inputs, starting at from, to as many outputs, starting at to.
type run struct{ from, to, length uint32 }

// loadTable reads a file of packedTables. It panics on an error, since the data is compiled in.
func loadTable(name string) (t table) {
	archive, err := zip.NewReader(strings.NewReader(packedTables), int64(len(packedTables)))
	if err != nil {
		panic(err)
	}
	text, err := fs.ReadFile(archive, name)
	if err != nil {
		panic(err)
	}
	for line := range strings.Lines(string(text)) {
		var numbers [3]uint32
		for i, field := range strings.Fields(line) {
			n, err := strconv.ParseUint(field, 16, 32)
			if err != nil {
				panic(err)
			}
			numbers[i] = uint32(n)
		}
		t = append(t, run{numbers[0], numbers[1], numbers[2]})
	}
	return t
}

func (t table) find(from uint32) (to uint32, found bool) {
	i := sort.Search(len(t), func(i int) bool { return t[i].from+t[i].length > from })
	if i == len(t) || t[i].from > from {
		return 0, false
	}
	return t[i].to + from - t[i].from, true
}

// Codes are numbered densely, so that consecutive ones make a run. One of up to two bytes is its own number. EUC_JP's
// codes of three bytes follow, and then GB18030's of four, whose bytes are digits in the bases 126, 10, 126 and 10.
const (
	firstOfThree = 0x10000
	firstOfFour  = 0x20000
	// gbPairs is how many values two bytes of a four-byte code can have.
	gbPairs = 126 * 10
	// LastCodeNumber is the highest number of a code.
	LastCodeNumber = firstOfFour + gbPairs*gbPairs - 1
)

// CodeNumber returns the number of a well-formed code.
func CodeNumber(code []byte) uint32 {
	switch len(code) {
	case 1:
		return uint32(code[0])
	case 2:
		return uint32(code[0])<<8 | uint32(code[1])
	case 3:
		return firstOfThree + CodeNumber(code[1:])
	}
	high := uint32(code[0]-0x81)*10 + uint32(code[1]-'0')
	low := uint32(code[2]-0x81)*10 + uint32(code[3]-'0')
	return firstOfFour + high*gbPairs + low
}

// AppendCode is the inverse of CodeNumber.
func AppendCode(buf []byte, number uint32) []byte {
	switch {
	case number <= 0xFF:
		return append(buf, byte(number))
	case number < firstOfThree:
		return append(buf, byte(number>>8), byte(number))
	case number < firstOfFour:
		return append(buf, singleShift3, byte(number>>8), byte(number))
	}
	high, low := (number-firstOfFour)/gbPairs, (number-firstOfFour)%gbPairs
	return append(buf, 0x81+byte(high/10), '0'+byte(high%10), 0x81+byte(low/10), '0'+byte(low%10))
}
