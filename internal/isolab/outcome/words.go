package outcome

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

const timestamp = `(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|[+-]\d\d(?::?\d\d)?)?`

var (
	// wordPattern keeps a time or a token in one piece, and takes JSON and prose apart.
	wordPattern      = regexp.MustCompile(timestamp + `|\d?\d:\d\d:\d\d(?:\.\d+)?|[^\s"'(),:;&<>\[\]{}\\]+`)
	timestampPattern = regexp.MustCompile(`^` + timestamp + `$`)
	// coarseTime matches a time of day with less than five digits of a second, which two transactions may share.
	coarseTime = regexp.MustCompile(`\d:\d\d(:\d\d(\.\d{1,4})?)?([^.:\d]|$)`)
	fineTime   = regexp.MustCompile(`\d:\d\d:\d\d\.\d{5}`)
)

// replaceWords replaces each word of a value, or else the whole as one word.
func replaceWords(value string, whole bool, replace func(index int, word string) string) string {
	if whole {
		return replace(0, value)
	}
	index := -1
	return wordPattern.ReplaceAllStringFunc(value, func(word string) string {
		index++
		return replace(index, word)
	})
}

// parseTime reads a timestamp to the second, without its zone, or the seconds or milliseconds since 1970 of a time near now.
func parseTime(word string) (_ time.Time, ok bool) {
	if parts := timestampPattern.FindStringSubmatch(word); parts != nil {
		t, err := time.Parse(time.DateTime, parts[1]+" "+parts[2])
		return t, err == nil
	}
	const secondDigits, milliDigits, near = 10, 13, 10 * 365 * 24 * time.Hour
	whole, _, _ := strings.Cut(word, ".")
	if len(whole) != secondDigits && len(whole) != milliDigits {
		return time.Time{}, false
	}
	seconds, err := strconv.ParseInt(whole[:secondDigits], 10, 64)
	t := time.Unix(seconds, 0)
	return t, err == nil && time.Since(t).Abs() < near
}

// looksUnique reports whether a volatile word has too many digits to come up twice, as a UUID has.
func looksUnique(word string) bool {
	const enough = 16
	return len(word) >= enough && (fineTime.MatchString(word) || !coarseTime.MatchString(word))
}

// looksLikeTime reports whether a value may come from a clock that has not ticked yet.
func looksLikeTime(value string) bool {
	found := coarseTime.MatchString(value) && !fineTime.MatchString(value)
	replaceWords(value, false, func(_ int, word string) string {
		_, isTime := parseTime(word)
		found = found || isTime && !fineTime.MatchString(word)
		return ""
	})
	return found
}
