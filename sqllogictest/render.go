package sqllogictest

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

var decimal = regexp.MustCompile(`^-?\d+(?:\.\d*)?$`)

// render formats a value for a type letter. docs/sqllogictest.md has the rules.
func render(letter byte, oid uint32, value []byte) string {
	text := string(value)
	if oid == pgtype.BoolOID && letter != 'B' && letter != '?' {
		text = map[string]string{"t": "1", "f": "0"}[text]
	}
	switch {
	case value == nil:
		return "NULL"
	case letter == 'I':
		if oid == pgtype.NumericOID && decimal.MatchString(text) || oid == pgtype.Int8OID {
			text, _, _ = strings.Cut(text, ".") // may have more digits than a float holds
			return withoutNegativeZero(text)
		}
		return withoutNegativeZero(strconv.FormatFloat(math.Trunc(number(text)), 'f', 0, 64))
	case letter == 'R':
		return withoutNegativeZero(strconv.FormatFloat(number(text), 'f', 3, 64))
	case text == "":
		return "(empty)"
	case letter == '?':
		return text
	}
	printable := []byte(text)
	for i, c := range printable {
		if c < ' ' || c > '~' {
			printable[i] = '@'
		}
	}
	return string(printable)
}

// number parses a number. Other text gives zero.
func number(text string) float64 {
	n, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return n
}

func withoutNegativeZero(text string) string {
	if text == "-0" || text == "-0.000" {
		return text[1:]
	}
	return text
}
