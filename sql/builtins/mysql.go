package builtins

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/json"
	"github.com/txdb/txdb/sql/types/numeric"
)

// These functions are what MySQL's dialect is lowered to where PostgreSQL has no
// equal. Views and constraints store their names.

var (
	leadingNumber  = regexp.MustCompile(`^\s*[+-]?(\d+\.?\d*|\.\d+)`)
	leadingInteger = regexp.MustCompile(`^\s*[+-]?\d+`)
)

func errBigint() error { return pgerr.New(pgerr.NumericValueOutOfRange, "bigint out of range") }

func roundedInteger(x number) (int64, error) {
	if n, ok := x.Round(0).Int64(); ok {
		return n, nil
	}
	return 0, errBigint()
}

// divideDecimal gives so many more decimals than the dividend has.
func divideDecimal(x, y number, more int64) (value, error) {
	if y.IsZero() {
		return null, nil
	}
	scale := int(x.Scale) + int(min(max(more, 0), 30))
	quotient, err := x.Round(scale + 9).Div(y)
	return types.NewNumeric(quotient.Round(scale)), err
}

func registerMySQL(r *function.Registry) {
	integers := []string{"int2", "int4", "int8"}
	r.Scalar("mysql_truth(bool) bool; mysql_bytes(bytea) bytea; mysql_bytes(text) bytea", identity)
	r.Scalar(each("mysql_bytes($) bytea", "int4", "int8", "numeric"), func(c *function.Call, args []value) (value, error) {
		return types.NewString(c.Text(0, args[0])), nil
	})
	r.Scalar(each("mysql_truth($) bool", integers...), pure1(func(n int64) bool { return n != 0 }))
	r.Scalar("mysql_truth(numeric) bool", pure1(func(x number) bool { return !x.IsZero() }))
	r.Scalar("mysql_truth(float8) bool", pure1(func(f float64) bool { return f != 0 }))
	r.Scalar("mysql_truth(text) bool", pure1(func(s string) bool { return strings.ContainsAny(leadingNumber.FindString(s), "123456789") }))

	r.Scalar(each("mysql_integer($) int8", "int2", "int4", "int8", "bool"), identity)
	r.Scalar("mysql_integer(numeric) int8", try1(roundedInteger))
	r.Scalar("mysql_integer(float8) int8", try1(func(f float64) (int64, error) {
		return roundedInteger(numeric.FromFloat(math.RoundToEven(f), 19))
	}))
	r.Scalar("mysql_integer(text) int8", try1(func(s string) (int64, error) {
		digits := strings.TrimSpace(leadingInteger.FindString(s))
		n, err := strconv.ParseInt(digits, 10, 64)
		if err != nil && digits != "" {
			return 0, errBigint()
		}
		return n, nil
	}))
	r.Scalar("mysql_unsigned(int8) int8", try1(func(n int64) (int64, error) {
		if n < 0 {
			return 0, errBigint()
		}
		return n, nil
	}))

	r.Scalar("mysql_round_like(int8, int8) int8; mysql_round_like(float8, float8) float8", identity)
	r.Scalar("mysql_round_like(numeric, numeric) numeric", pure2(func(x, model number) number { return x.Round(int(model.Scale)) }))
	r.Scalar("mysql_divide(numeric, numeric, int4) numeric", try3(divideDecimal))
	r.Scalar(each("mysql_divide($, numeric, int4) numeric", integers...), try3(func(n int64, y number, more int64) (value, error) {
		return divideDecimal(numeric.FromInt(n), y, more)
	}))
	r.Scalar("mysql_divide(float8, float8, int4) float8", try2(func(a, b float64) (value, error) {
		if b == 0 {
			return null, nil
		}
		if math.IsInf(a/b, 0) {
			return null, pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: overflow")
		}
		return types.NewFloat(a / b), nil
	}))
	r.Scalar(each("mysql_divisor($) $", "int2", "int4", "int8", "numeric", "float8"), func(c *function.Call, args []value) (value, error) {
		if strings.Trim(c.Text(0, args[0]), "-0.") == "" {
			return null, pgerr.New(pgerr.DivisionByZero, "division by zero")
		}
		return args[0], nil
	})
	r.Scalar("mysql_shift(int8, int8) int8", pure2(func(n, left int64) int64 {
		if left < 0 {
			return int64(uint64(n) >> uint64(-left))
		}
		return n << left
	}))
	r.Scalar("mysql_nonnegative(float8) float8", pure1(func(f float64) value {
		if f < 0 {
			return null
		}
		return types.NewFloat(f)
	}))
	round := func(x number, digits int64, rounds bool) number {
		scale := int(min(digits, int64(x.Scale)))
		if rounds {
			return x.Round(scale)
		}
		return x.Trunc(scale)
	}
	r.Scalar("mysql_round(numeric, int4, bool) numeric", try3(func(x number, digits int64, rounds bool) (number, error) {
		return round(x, digits, rounds), nil
	}))
	r.Scalar("mysql_round(float8, int4, bool) float8", try3(func(f float64, digits int64, rounds bool) (float64, error) {
		return round(numeric.FromFloat(f, 15), digits, rounds).Float64(), nil
	}))
	addMySQLStrings(r)
	addMySQLDates(r)
}

// afterChars drops up to n characters.
func afterChars(s string, n int64) string {
	for ; n > 0 && s != ""; n-- {
		_, size := utf8.DecodeRuneInString(s)
		s = s[size:]
	}
	return s
}

var jsonPathStep = regexp.MustCompile(`^(?:\.([\pL_$][\pL\d_$]*)|\."([^"\\]*[^"\\\d][^"\\]*)"|\[(\d+)\])`)

func addMySQLStrings(r *function.Registry) {
	r.Scalar("mysql_case(text, bool) text unicode", pure2(func(s string, upper bool) string {
		if upper {
			return locale.Unicode.Upper(s)
		}
		return locale.Unicode.Lower(s)
	}))
	r.Scalar("mysql_substring(text, int8, int8) text", try3(func(s string, start, length int64) (string, error) {
		if start < 0 {
			start += int64(utf8.RuneCountInString(s)) + 1
		}
		if start <= 0 {
			return "", nil
		}
		s = afterChars(s, start-1)
		return s[:len(s)-len(afterChars(s, length))], nil
	}))
	r.Scalar("mysql_substring_index(text, text, int8) text", try3(func(s, delimiter string, count int64) (string, error) {
		if delimiter == "" {
			return "", nil
		}
		parts := strings.Split(s, delimiter)
		if count < 0 {
			return strings.Join(parts[max(int64(len(parts))+count, 0):], delimiter), nil
		}
		return strings.Join(parts[:min(count, int64(len(parts)))], delimiter), nil
	}))
	r.Scalar("mysql_locate(text, text, int8) int4", try3(func(part, s string, start int64) (int64, error) {
		before, _, found := strings.Cut(afterChars(s, start-1), part)
		if !found || start < 1 || start > int64(utf8.RuneCountInString(s))+1 {
			return 0, nil
		}
		return start + int64(utf8.RuneCountInString(before)), nil
	}))
	r.Scalar("mysql_trim(text, text, bool, bool) text", func(_ *function.Call, args []value) (value, error) {
		s, part := args[0].Str(), args[1].Str()
		for part != "" && args[2].Bool() && strings.HasPrefix(s, part) {
			s = s[len(part):]
		}
		for part != "" && args[3].Bool() && strings.HasSuffix(s, part) {
			s = s[:len(s)-len(part)]
		}
		return types.NewString(s), nil
	})
	r.Scalar("mysql_hex(text) text; mysql_hex(bytea) text", try1(func(s string) (string, error) {
		if err := types.CheckSize(2 * int64(len(s))); err != nil {
			return "", err
		}
		return fmt.Sprintf("%X", s), nil
	}))
	r.Scalar(each("mysql_hex($) text", "int2", "int4", "int8"), pure1(func(n int64) string { return fmt.Sprintf("%X", uint64(n)) }))
	// In PostgreSQL \b is a backspace.
	wordEdges := strings.NewReplacer(`\\`, `\\`, `\b`, `\y`, `\B`, `\Y`)
	r.Scalar("mysql_pattern(text) text", pure1(wordEdges.Replace))
	r.Scalar("mysql_json_path(text) text[]", try1(func(path string) (value, error) {
		var steps []value
		rest, ok := strings.CutPrefix(strings.TrimSpace(path), "$")
		for ok && rest != "" {
			step := jsonPathStep.FindStringSubmatch(rest)
			ok = step != nil
			if ok {
				steps = append(steps, types.NewString(step[1]+step[2]+step[3]))
				rest = rest[len(step[0]):]
			}
		}
		if !ok {
			return null, pgerr.Unsupported(`the JSON path "%s"`, path)
		}
		return types.ArrayOf(steps), nil
	}))
	r.Scalar("mysql_json_unquote(jsonb) text", try1(func(text string) (string, error) {
		n, err := json.Read(text)
		if err != nil {
			return "", err
		}
		return n.Text(), nil
	}))
}

// mysqlDateFields gives each field of DATE_FORMAT as a layout of Go's and a template of to_char's.
var mysqlDateFields = map[byte][2]string{
	'Y': {"2006", "YYYY"}, 'y': {"06", "YY"}, 'm': {"01", "MM"}, 'c': {"1", "MM"}, 'd': {"02", "DD"}, 'e': {"2", "DD"}, 'j': {"002", "DDD"},
	'M': {"January", "Month"}, 'b': {"Jan", "Mon"}, 'W': {"Monday", "Day"}, 'a': {"Mon", "Dy"}, 'H': {"15", "HH24"}, 'k': {"15", "HH24"},
	'h': {"03", "HH12"}, 'I': {"03", "HH12"}, 'l': {"3", "HH12"}, 'i': {"04", "MI"}, 's': {"05", "SS"},
	'S': {"05", "SS"}, 'p': {"PM", "AM"},
	'f': {".000000", "US"}, 'T': {"15:04:05", "HH24:MI:SS"}, 'r': {"03:04:05 PM", "HH12:MI:SS AM"},
}

// replaceDateFields rewrites each %x of a format, and each other byte.
func replaceDateFields(format string, field func(letter byte) string, other func(string) string) (string, error) {
	var out strings.Builder
	for i := 0; i < len(format); i++ {
		if format[i] == '%' && i+1 < len(format) {
			i++
			if strings.IndexByte("DUuVvXxw", format[i]) >= 0 {
				return "", pgerr.Unsupported("the date format %%%c", format[i])
			}
			if mysqlDateFields[format[i]][0] != "" {
				out.WriteString(field(format[i]))
				continue
			}
		}
		out.WriteString(other(format[i : i+1]))
	}
	return out.String(), nil
}

func addMySQLDates(r *function.Registry) {
	r.Scalar("mysql_date_format(timestamp, text) text", try2(func(ts int64, format string) (string, error) {
		return replaceDateFields(format, func(letter byte) string {
			text := strings.TrimPrefix(datetime.ToTime(ts).UTC().Format(mysqlDateFields[letter][0]), ".")
			if letter == 'k' {
				return strings.TrimPrefix(text, "0")
			}
			return text
		}, strings.Clone)
	}))
	r.Scalar("mysql_date_template(text) text", try1(func(format string) (string, error) {
		return replaceDateFields(format, func(letter byte) string { return mysqlDateFields[letter][1] }, func(other string) string {
			if letter := other[0] | 0x20; 'a' <= letter && letter <= 'z' {
				return `"` + other + `"`
			}
			return other
		})
	}))
	r.Scalar("mysql_add_days(date, interval) date", try2(func(date int64, iv interval) (int64, error) {
		ts, err := addToDate(date, iv)
		date, _ = datetime.Split(ts)
		if datetime.IsInfinite(ts) {
			return ts, err
		}
		return date, err
	}))
	r.Scalar("mysql_add_days(timestamp, interval) timestamp; mysql_add_days(timestamptz, interval) timestamptz stable", with2(addInterval))
	r.Scalar("mysql_timestamp_diff(interval, timestamp, timestamp) int8", try3(func(unit interval, from, to int64) (int64, error) {
		if _, err := datetime.Between(to, from); err != nil || datetime.IsInfinite(from) || datetime.IsInfinite(to) || unit == (interval{}) {
			return 0, datetime.ErrRange("interval")
		}
		if unit.Months == 0 {
			days, micros := unit.Span()
			return (to - from) / max(days*datetime.Day+micros, 1), nil
		}
		if to < from {
			return -wholeMonths(to, from) / int64(unit.Months), nil
		}
		return wholeMonths(from, to) / int64(unit.Months), nil
	}))
}

func wholeMonths(from, to int64) int64 {
	a, b := datetime.ToTime(from).UTC(), datetime.ToTime(to).UTC()
	intoMonth := func(t time.Time) time.Duration { return t.Sub(time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)) }
	months := int64(b.Year()-a.Year())*12 + int64(b.Month()-a.Month())
	if intoMonth(b) < intoMonth(a) {
		months--
	}
	return months
}
