package mysql

import (
	"cmp"
	"fmt"
	"strings"

	field "github.com/pingcap/tidb/pkg/parser/mysql"
	tidb "github.com/pingcap/tidb/pkg/parser/types"

	"github.com/txdb/txdb/sql/pgerr"
)

// typeName returns the smallest of txdb's types that holds the values of one of MySQL's.
func typeName(t *tidb.FieldType) string {
	unsigned := field.HasUnsignedFlag(t.GetFlag())
	length := t.GetFlen()
	digits := max(t.GetDecimal(), 0)
	refuseIf(field.HasZerofillFlag(t.GetFlag()) && t.GetType() != field.TypeYear, "ZEROFILL")
	switch t.GetType() {
	case field.TypeTiny, field.TypeYear:
		return "int2"
	case field.TypeShort:
		return ifElse(unsigned, "int4", "int2")
	case field.TypeInt24:
		return "int4"
	case field.TypeLong:
		return ifElse(unsigned, "int8", "int4")
	case field.TypeLonglong, field.TypeBit:
		return "int8"
	case field.TypeNewDecimal:
		const defaultPrecision = 10
		return fmt.Sprintf("numeric(%d, %d)", cmp.Or(max(length, 0), defaultPrecision), digits)
	case field.TypeFloat, field.TypeDouble:
		if t.GetDecimal() >= 0 && length > 0 { // FLOAT(m, d) rounds what it stores to d decimals
			return fmt.Sprintf("numeric(%d, %d)", length, digits)
		}
		return ifElse(t.GetType() == field.TypeFloat, "float4", "float8")
	case field.TypeDate:
		return "date"
	case field.TypeDatetime, field.TypeTimestamp:
		return fmt.Sprintf("timestamp(%d)", digits)
	case field.TypeDuration:
		return fmt.Sprintf("time(%d)", digits)
	case field.TypeJSON:
		return "jsonb"
	case field.TypeString, field.TypeVarchar, field.TypeVarString, field.TypeEnum,
		field.TypeTinyBlob, field.TypeBlob, field.TypeMediumBlob, field.TypeLongBlob:
		if t.GetCharset() == "binary" {
			return "bytea"
		}
		checkCharset(t.GetCharset())
		if t.GetType() == field.TypeEnum || tidb.IsTypeBlob(t.GetType()) {
			return "text"
		}
		return fmt.Sprintf("varchar(%d)", max(length, 1))
	}
	unsupported("the type %s", tidb.TypeStr(t.GetType()))
	return ""
}

// checkCharset refuses a character set that txdb cannot treat as UTF-8.
func checkCharset(charset string) {
	refuseIf(!oneOf(charset, "", "utf8", "utf8mb3", "utf8mb4", "latin1", "ascii"), "the character set "+charset)
}

// checkCollation refuses a collation that does not compare bytes.
func checkCollation(collation string) {
	if collation != "" && !strings.HasSuffix(strings.ToLower(collation), "_bin") && !oneOf(collation, "binary") {
		pgerr.Raise(pgerr.Unsupported("the collation %s", collation).WithHint("Strings compare by their bytes, as in utf8mb4_bin."))
	}
}
