package builtins

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/json"
)

func registerMySQLStrings(r *function.Registry) {
	r.Scalar("mysql_case(text, bool) text unicode", pure2(mysqlCase))
	r.Scalar("mysql_substring(text, int8, int8) text", try3(mysqlSubstring))
	r.Scalar("mysql_substring_index(text, text, int8) text", try3(mysqlSubstringIndex))
	r.Scalar("mysql_locate(text, text, int8) int4", try3(mysqlLocate))
	r.Scalar("mysql_trim(text, text, bool, bool) text", mysqlTrim)
	r.Scalar("mysql_hex(text) text; mysql_hex(bytea) text", try1(mysqlHex))
	r.Scalar(each("mysql_hex($) text", "int2", "int4", "int8"), pure1(func(n int64) string { return fmt.Sprintf("%X", uint64(n)) }))
	// In PostgreSQL \b is a backspace.
	wordEdges := strings.NewReplacer(`\\`, `\\`, `\b`, `\y`, `\B`, `\Y`)
	r.Scalar("mysql_pattern(text) text", pure1(wordEdges.Replace))
	r.Scalar("mysql_json_path(text) text[]", try1(mysqlJSONPath))
	r.Scalar("mysql_json_unquote(jsonb) text", pure1(json.Binary.Text))
}

func mysqlCase(s string, upper bool) string {
	if upper {
		return locale.Unicode.Upper(s)
	}
	return locale.Unicode.Lower(s)
}

func mysqlSubstring(s string, start, length int64) (string, error) {
	if start < 0 {
		start += int64(utf8.RuneCountInString(s)) + 1
	}
	if start <= 0 {
		return "", nil
	}
	s = afterChars(s, start-1)
	return s[:len(s)-len(afterChars(s, length))], nil
}

// afterChars drops up to n characters.
func afterChars(s string, n int64) string {
	for ; n > 0 && s != ""; n-- {
		_, size := utf8.DecodeRuneInString(s)
		s = s[size:]
	}
	return s
}

func mysqlSubstringIndex(s, delimiter string, count int64) (string, error) {
	if delimiter == "" {
		return "", nil
	}
	parts := strings.Split(s, delimiter)
	if count < 0 {
		return strings.Join(parts[max(int64(len(parts))+count, 0):], delimiter), nil
	}
	return strings.Join(parts[:min(count, int64(len(parts)))], delimiter), nil
}

func mysqlLocate(part, s string, start int64) (int64, error) {
	before, _, found := strings.Cut(afterChars(s, start-1), part)
	if !found || start < 1 || start > int64(utf8.RuneCountInString(s))+1 {
		return 0, nil
	}
	return start + int64(utf8.RuneCountInString(before)), nil
}

// mysqlTrim removes repeats of a whole string, not a set of characters. The last two arguments choose the left and
// right ends.
func mysqlTrim(_ *function.Call, args []value) (value, error) {
	s, part := args[0].Str(), args[1].Str()
	for part != "" && args[2].Bool() && strings.HasPrefix(s, part) {
		s = s[len(part):]
	}
	for part != "" && args[3].Bool() && strings.HasSuffix(s, part) {
		s = s[:len(s)-len(part)]
	}
	return types.NewString(s), nil
}

func mysqlHex(s string) (string, error) {
	if err := types.CheckSize(2 * int64(len(s))); err != nil {
		return "", err
	}
	return fmt.Sprintf("%X", s), nil
}

var jsonPathStep = regexp.MustCompile(`^(?:\.([\pL_$][\pL\d_$]*)|\."([^"\\]*[^"\\\d][^"\\]*)"|\[(\d+)\])`)

// mysqlJSONPath converts a MySQL JSON path of keys and subscripts to the array that #> takes.
func mysqlJSONPath(path string) (value, error) {
	var steps []value
	rest, ok := strings.CutPrefix(strings.TrimSpace(path), "$")
	if !ok {
		return null, pgerr.Unsupported(`the JSON path "%s"`, path)
	}
	for rest != "" {
		step := jsonPathStep.FindStringSubmatch(rest)
		if step == nil {
			return null, pgerr.Unsupported(`the JSON path "%s"`, path)
		}
		steps = append(steps, types.NewString(step[1]+step[2]+step[3]))
		rest = rest[len(step[0]):]
	}
	return types.ArrayOf(steps), nil
}
