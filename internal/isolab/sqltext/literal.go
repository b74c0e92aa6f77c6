package sqltext

import (
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

var (
	builtinTypes = pgtype.NewMap()
	plainNumber  = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
)

// Literal returns a value in text form, or nil for NULL, as a constant whose type the context decides, unless it is a
// number or a boolean. typ is the OID of its type.
func (d Dialect) Literal(value *string, typ uint32) string {
	switch {
	case value == nil:
		return "NULL"
	case typ == pgtype.BoolOID && (*value == "t" || *value == "true"):
		return "true"
	case typ == pgtype.BoolOID && (*value == "f" || *value == "false"):
		return "false"
	case isExactNumber(typ) && plainNumber.MatchString(*value) && (*value)[0] == '-':
		return "(" + *value + ")"
	case isExactNumber(typ) && plainNumber.MatchString(*value):
		return *value
	case d == MySQL:
		return "'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(*value) + "'"
	}
	return "'" + strings.ReplaceAll(*value, "'", "''") + "'"
}

func isExactNumber(typ uint32) bool {
	return typ == pgtype.Int2OID || typ == pgtype.Int4OID || typ == pgtype.Int8OID || typ == pgtype.NumericOID
}

// TypedLiteral is Literal with a cast, if the type is built in and is not text.
func (d Dialect) TypedLiteral(value *string, typ uint32) string {
	literal := d.Literal(value, typ)
	known, isBuiltin := builtinTypes.TypeForOID(typ)
	isText := typ == pgtype.TextOID || typ == pgtype.VarcharOID || typ == pgtype.RecordOID
	if d == MySQL || !isBuiltin || isText || literal[0] != '\'' {
		return literal
	}
	if typ == pgtype.BitOID || typ == pgtype.QCharOID { // without quotes, these names mean other types
		return literal + "::" + d.Quote(known.Name)
	}
	return literal + "::" + known.Name
}
