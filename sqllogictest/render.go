package sqllogictest

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// A rendering formats a value that is not NULL, for a type letter. docs/sqllogictest.md has the rules.
type rendering func(letter byte, oid uint32, text string) string

var decimal = regexp.MustCompile(`^-?\d+(?:\.\d*)?$`)

// classic is the rendering of SQLite's runner, which loses information.
func classic(letter byte, oid uint32, text string) string {
	if !strings.ContainsRune("IRT", rune(letter)) {
		return printed(letter, oid, text)
	}
	text = withDigits(letter, oid, text)
	switch letter {
	case 'I':
		if oid == pgtype.NumericOID && decimal.MatchString(text) || oid == pgtype.Int8OID {
			text, _, _ = strings.Cut(text, ".") // may have more digits than a float holds
			return withoutNegativeZero(text)
		}
		return withoutNegativeZero(strconv.FormatFloat(math.Trunc(number(text)), 'f', 0, 64))
	case 'R':
		return withoutNegativeZero(strconv.FormatFloat(number(text), 'f', 3, 64))
	}
	printable := []byte(text)
	for i, c := range printable {
		if c < ' ' || c > '~' {
			printable[i] = '@'
		}
	}
	return string(printable)
}

// printed is the value as the server prints it.
func printed(_ byte, _ uint32, text string) string {
	if text == "" {
		return "(empty)"
	}
	return text
}

// withDigits is printed, but has 1 and 0 for booleans.
func withDigits(letter byte, oid uint32, text string) string {
	switch {
	case oid != pgtype.BoolOID:
		return printed(letter, oid, text)
	case text == "t":
		return "1"
	}
	return "0"
}

// withWords is printed, but has true and false for booleans.
func withWords(letter byte, oid uint32, text string) string {
	if oid == pgtype.BoolOID {
		return strconv.FormatBool(text == "t")
	}
	return printed(letter, oid, text)
}

// withDot is withWords, but has a dot for the empty string.
func withDot(letter byte, oid uint32, text string) string {
	if text == "" {
		return "·"
	}
	return withWords(letter, oid, text)
}

// withGoTimes is withDot, but has dates and times in UTC as Go prints them.
func withGoTimes(letter byte, oid uint32, text string) string {
	switch {
	case oid == pgtype.DateOID:
		return text + " 00:00:00 +0000 +0000"
	case oid == pgtype.TimestampOID:
		return text + " +0000 +0000"
	case oid == pgtype.TimestamptzOID && strings.HasSuffix(text, "+00"):
		return strings.TrimSuffix(text, "+00") + " +0000 UTC"
	}
	return withDot(letter, oid, text)
}

// exact is the same for two values only if they are equal. It ignores the type of a number, and the zeros that end its fraction.
func exact(letter byte, oid uint32, text string) string {
	if oid == pgtype.NumericOID && strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if isNumber(oid) {
		return withoutNegativeZero(text)
	}
	return withDigits(letter, oid, text)
}

func isFloat(oid uint32) bool { return oid == pgtype.Float4OID || oid == pgtype.Float8OID }

func isNumber(oid uint32) bool {
	return isFloat(oid) || oid == pgtype.NumericOID || oid == pgtype.Int2OID || oid == pgtype.Int4OID || oid == pgtype.Int8OID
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
