package locale

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// withNumberLengths rewrites each run of digits so that runs sort by their value when they are compared digit by
// digit. A run loses its leading zeros, and gains its length, which in turn follows the count of its own digits.
func withNumberLengths(s string) string {
	var out, digits []byte
	endNumber := func() {
		if len(digits) == 0 {
			return
		}
		significant := bytes.TrimLeft(digits, "0")
		length := strconv.Itoa(len(significant))
		out = append(out, byte('0'+len(length)-1))
		out = append(append(out, length...), significant...)
		digits = digits[:0]
	}
	for _, r := range s {
		if unicode.IsDigit(r) {
			digits = append(digits, '0'+digitValue(r))
			continue
		}
		endNumber()
		out = utf8.AppendRune(out, r)
	}
	endNumber()
	return string(out)
}

// digitValue relies on Unicode's promise that decimal digits come in runs of ten, from zero.
func digitValue(digit rune) byte {
	first := digit
	for unicode.IsDigit(first - 1) {
		first--
	}
	return byte((digit - first) % 10)
}
