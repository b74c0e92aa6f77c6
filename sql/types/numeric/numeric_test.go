package numeric

import (
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

// The expected values in this file's tables are PostgreSQL 18's answers.

func TestParse(t *testing.T) {
	for _, c := range []struct{ input, want string }{
		{"1.50", "1.50"},
		{" -1e3 ", "-1000"},
		{"1.5e-3", "0.0015"},
		{"0x1F", "31"},
		{"1_000", "1000"},
		{"-inf", "-Infinity"},
		{"nan", "NaN"},
		{"1__0", "ERROR 22P02"},
		{"1e", "ERROR 22P02"},
		{"1e131072", "ERROR 22003"},
	} {
		x, err := Parse(c.input)
		text := x.String()
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s: got %q, want %q", c.input, got, c.want)
		}
	}
}

var operators = map[string]func(x, y Number) (Number, error){
	"+": Number.Add, "-": Number.Sub, "*": Number.Mul, "/": Number.Div, "%": Number.Mod, "^": Number.Pow,
}

func TestArithmetic(t *testing.T) {
	for _, c := range []struct{ x, op, y, want string }{
		{"9223372036854775807", "+", "1", "9223372036854775808"},
		{"1.50", "-", "0.125", "1.375"},
		{"inf", "-", "inf", "NaN"},
		{"1.10", "*", "-2.0", "-2.200"},
		{"1", "/", "3", "0.33333333333333333333"},
		{"2000000", "/", "3", "666666.666666666667"},
		{"1", "/", "0", "ERROR 22012"},
		{"-7.5", "%", "2", "-1.5"},
		{"2", "^", "100", "1267650600228229401496703205376"},
		{"2", "^", "0.5", "1.4142135623730950"},
		{"1.5", "^", "-3", "0.2962962962962963"},
		{"-8", "^", "0.5", "ERROR 2201F"},
	} {
		result, err := operators[c.op](pgerr.Must(Parse(c.x)), pgerr.Must(Parse(c.y)))
		text := result.String()
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s, %s, %s: got %q, want %q", c.x, c.op, c.y, got, c.want)
		}
	}
}

var functions = map[string]func(Number) (Number, error){
	"sqrt": Number.Sqrt, "ln": Number.Ln, "exp": Number.Exp,
	"round": func(x Number) (Number, error) { return x.RoundChecked(0) },
}

func TestFunctions(t *testing.T) {
	for _, c := range []struct{ name, x, want string }{
		{"sqrt", "2", "1.414213562373095"},
		{"sqrt", "-1", "ERROR 2201F"},
		{"ln", "10", "2.3025850929940457"},
		{"ln", "1.0001", "0.00009999500033330834"},
		{"ln", "0", "ERROR 2201E"},
		{"exp", "1", "2.7182818284590452"},
		{"exp", "-10", "0.00004539992976248485"},
		{"round", "2.5", "3"},
		{"round", "-2.5", "-3"},
	} {
		result, err := functions[c.name](pgerr.Must(Parse(c.x)))
		text := result.String()
		if got := outcome(text, err); got != c.want {
			t.Errorf("%s, %s: got %q, want %q", c.name, c.x, got, c.want)
		}
	}
}

// outcome returns the text of a result, or the SQLSTATE of its error.
func outcome(text string, err error) string {
	if err != nil {
		return "ERROR " + string(pgerr.From(err).Code)
	}
	return text
}
