package syscat

import (
	"regexp"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

// inputError says why the first argument is no value of the type that the second names.
func inputError(c call) (invalid, err error) {
	t, typmod, err := c.ParseType(c.args[1].Str())
	if err == nil {
		_, invalid = t.ParseTypmod(c.style, c.args[0].Str(), typmod, false)
	}
	return invalid, err
}

var sizeText = regexp.MustCompile(`^\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*?)\s*$`)

func sizeInBytes(c call) (any, error) {
	m := sizeText.FindStringSubmatch(c.args[0].Str())
	power := -1
	if m != nil {
		power = slices.Index([]string{"", "bytes", "b", "kb", "mb", "gb", "tb", "pb"}, strings.ToLower(m[2]))
	}
	if power < 0 {
		return nil, pgerr.New(pgerr.InvalidParameterValue, `invalid size: "%s"`, c.args[0].Str())
	}
	x, err := numeric.Parse(m[1])
	if err == nil {
		x, err = x.Mul(numeric.FromInt(1 << (10 * max(power-2, 0))))
	}
	n, fits := x.Int64()
	if err == nil && !fits {
		err = pgerr.New(pgerr.NumericValueOutOfRange, "bigint out of range")
	}
	return types.NewInt(n), err
}

func registerInput(reg registrar) {
	reg.scalar("pg_basetype(regtype) regtype", func(c call) (any, error) {
		if t := c.cat.Type(c.oid(0)); t != nil {
			return t.Underlying().OID, nil
		}
		return nil, nil
	})
	reg.scalar("pg_size_bytes(text) int8", sizeInBytes)
	reg.set("pg_input_error_info(text, text) record", "message:text detail:text hint:text sql_error_code:text", func(c call, s *scan) {
		var invalid error
		invalid, s.err = inputError(c)
		if invalid != nil {
			e := pgerr.From(invalid)
			s.add(row{
				"message": e.Message, "detail": when(e.Detail != "", e.Detail), "hint": when(e.Hint != "", e.Hint),
				"sql_error_code": string(e.Code),
			})
		} else {
			s.add(row{"message": nil, "detail": nil, "hint": nil, "sql_error_code": nil})
		}
	})
}
