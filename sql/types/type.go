package types

import (
	"slices"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types/datetime"
)

// Type describes a SQL type. Compare types by OID: a user's type has a new
// Type for each version of its definition.
type Type struct {
	OID       uint32
	Name      string // pg_type.typname
	Category  byte   // pg_type.typcategory
	Preferred bool
	Len       int16
	// Elem is set on array types, int2vector and oidvector among them.
	Elem, Array *Type
	Labels      []EnumLabel
	// Extension names the extension that the type belongs to, if any.
	Extension string
	// Family is set on a range type and on a multirange type.
	Family *RangeFamily
	// Fields is set on a composite type.
	Fields []Field
	// Base is set on a domain. It is the type of its values, with the modifier BaseTypmod, and is never a domain itself.
	Base       *Type
	BaseTypmod int32

	sqlName  string
	ordering ordering
	codec    *codec
	// collation is set on a domain that has one of its own, and collator on a variant that Collated made.
	collation *locale.Collation
	collator  *locale.Collator

	holdsComposites, hasUnorderedField bool
}

// The categories that guide the choice of overloads.
const (
	CategoryArray     = 'A'
	CategoryBoolean   = 'B'
	CategoryComposite = 'C'
	CategoryDateTime  = 'D'
	CategoryEnum      = 'E'
	CategoryGeometry  = 'G'
	CategoryNetwork   = 'I'
	CategoryNumeric   = 'N'
	CategoryPseudo    = 'P'
	CategoryRange     = 'R'
	CategoryString    = 'S'
	CategoryTimespan  = 'T'
	CategoryUser      = 'U'
	CategoryBits      = 'V'
	CategoryUnknown   = 'X'
	CategoryInternal  = 'Z'
)

// codec holds the four conversions of a family of types, which PostgreSQL calls input, output, receive and send. The
// first two are for the text form and the others for the protocol's binary form.
type codec struct {
	parse   func(t *Type, s *Style, text string) (Value, error)
	print   func(t *Type, s *Style, buf []byte, v Value) []byte
	receive func(t *Type, s *Style, data []byte) (Value, error)
	send    func(t *Type, s *Style, buf []byte, v Value) []byte
}

// Style holds the settings of a session that change how values read and print.
type Style struct {
	datetime.Settings
	ExtraFloatDigits int
	ByteaEscape      bool
	Names            Names
	// Domains is nil where there is no session, and so no new value.
	Domains DomainChecker
	// Addresses is shared by the copies of a session's Style.
	Addresses *Addresses
}

// Names resolves the values of t, which is Regclass, Regtype or another of the reg* types.
type Names interface {
	ObjectName(t *Type, oid uint32) (string, bool)
	ObjectOID(t *Type, name string) (uint32, error)
}

// DefaultStyle returns the settings of a new session.
func DefaultStyle() *Style {
	return &Style{Settings: datetime.Settings{Zone: time.UTC, Now: time.Now}, ExtraFloatDigits: 1, Addresses: &Addresses{}}
}

// Parse reads the text form. The value may share memory with text.
func (t *Type) Parse(s *Style, text string) (Value, error) { return t.codec.parse(t, s, text) }

// AppendText appends the text form of v, which is not NULL.
func (t *Type) AppendText(s *Style, buf []byte, v Value) []byte { return t.codec.print(t, s, buf, v) }

// Text returns the text form of v, which is not NULL.
func (t *Type) Text(s *Style, v Value) string {
	if t.Category == CategoryString {
		return v.Str()
	}
	return unsafeString(t.AppendText(s, nil, v))
}

// ParseBinary reads the wire's binary form. The value shares no memory with data.
func (t *Type) ParseBinary(s *Style, data []byte) (Value, error) { return t.codec.receive(t, s, data) }

// AppendBinary appends the binary form of v, which is not NULL.
func (t *Type) AppendBinary(s *Style, buf []byte, v Value) []byte { return t.codec.send(t, s, buf, v) }

// String returns the name that error messages use.
func (t *Type) String() string { return t.sqlName }

func (t *Type) errSyntax(text string) *pgerr.Error {
	return pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, t, text)
}

var (
	builtin      []*Type
	builtinByOID = map[uint32]*Type{}
)

// Builtin returns the types that every database has. The slice must not be modified.
func Builtin() []*Type { return builtin }

// ByOID returns a type that this package defines, or nil. It is for stored values; names resolve through the catalog.
func ByOID(oid uint32) *Type { return builtinByOID[oid] }

func (t *Type) addArray(oid uint32, c *codec) {
	t.Array = &Type{
		OID: oid, Name: "_" + t.Name, Category: CategoryArray, Len: -1, Elem: t,
		sqlName: t.sqlName + "[]", ordering: byElements, codec: c, holdsComposites: t.holdsComposites,
	}
}

// define adds a built-in type, and its array type unless arrayOID is zero.
func define(oid, arrayOID uint32, name, sqlName string, category byte, size int16, o ordering, c *codec) *Type {
	t := &Type{OID: oid, Name: name, Category: category, Len: size, sqlName: sqlName, ordering: o, codec: c}
	if sqlName == "" {
		t.sqlName = name
	}
	if arrayOID != 0 {
		t.addArray(arrayOID, &arrayCodec)
	}
	for _, t := range []*Type{t, t.Array} {
		if t != nil {
			builtin = append(builtin, t)
			builtinByOID[t.OID] = t
		}
	}
	return t
}

func pseudo(oid uint32, name string, size int16) *Type {
	return define(oid, 0, name, "", CategoryPseudo, size, unordered, &pseudoCodec)
}

func objectID(oid, arrayOID uint32, name string) *Type {
	return define(oid, arrayOID, name, "", CategoryNumeric, 4, byInt, &regCodec)
}

// The built-in types, under PostgreSQL's OIDs.
var (
	Bool        = preferred(define(16, 1000, "bool", "boolean", CategoryBoolean, 1, byInt, &boolCodec))
	Bytea       = define(17, 1001, "bytea", "", CategoryUser, -1, byBytes, &byteaCodec)
	Char        = define(18, 1002, "char", `"char"`, CategoryInternal, 1, byInt, &charCodec)
	Name        = define(19, 1003, "name", "", CategoryString, 64, byBytes, &nameCodec)
	Int8        = define(20, 1016, "int8", "bigint", CategoryNumeric, 8, byInt, &intCodec)
	Int2        = define(21, 1005, "int2", "smallint", CategoryNumeric, 2, byInt, &intCodec)
	Int2Vector  = vector(22, 1006, "int2vector", Int2)
	Int4        = define(23, 1007, "int4", "integer", CategoryNumeric, 4, byInt, &intCodec)
	Text        = preferred(define(25, 1009, "text", "", CategoryString, -1, byBytes, &textCodec))
	OID         = preferred(define(26, 1028, "oid", "", CategoryNumeric, 4, byInt, &oidCodec))
	TID         = define(27, 1010, "tid", "", CategoryUser, 6, byBytes, &tidCodec)
	XID         = define(28, 1011, "xid", "", CategoryUser, 4, byInt, &oidCodec)
	XID8        = define(5069, 271, "xid8", "", CategoryUser, 8, byInt, &xid8Codec)
	LSN         = define(3220, 3221, "pg_lsn", "", CategoryUser, 8, byInt, &lsnCodec)
	OIDVector   = vector(30, 1013, "oidvector", OID)
	JSON        = define(114, 199, "json", "", CategoryUser, -1, unordered, &jsonCodec)
	NodeTree    = define(194, 0, "pg_node_tree", "", CategoryInternal, -1, byBytes, &textCodec)
	Float4      = define(700, 1021, "float4", "real", CategoryNumeric, 4, byFloat, &floatCodec)
	Float8      = preferred(define(701, 1022, "float8", "double precision", CategoryNumeric, 8, byFloat, &floatCodec))
	Unknown     = define(705, 0, "unknown", "", CategoryUnknown, -2, byBytes, &textCodec)
	ACLItem     = define(1033, 1034, "aclitem", "", CategoryUser, 16, byBytes, &textCodec)
	Bpchar      = define(1042, 1014, "bpchar", "character", CategoryString, -1, byTrimmedBytes, &textCodec)
	Varchar     = define(1043, 1015, "varchar", "character varying", CategoryString, -1, byBytes, &textCodec)
	Date        = define(1082, 1182, "date", "", CategoryDateTime, 4, byInt, &dateCodec)
	Time        = define(1083, 1183, "time", "time without time zone", CategoryDateTime, 8, byInt, &timeCodec)
	Timestamp   = define(1114, 1115, "timestamp", "timestamp without time zone", CategoryDateTime, 8, byInt, &plainTimestampCodec)
	Timestamptz = preferred(define(1184, 1185, "timestamptz", "timestamp with time zone", CategoryDateTime, 8, byInt, &zonedTimestampCodec))
	Interval    = preferred(define(1186, 1187, "interval", "", CategoryTimespan, 16, byInterval, &intervalCodec))
	Timetz      = define(1266, 1270, "timetz", "time with time zone", CategoryDateTime, 12, byInt, &zonedTimeCodec)
	Inet        = preferred(define(869, 1041, "inet", "", CategoryNetwork, -1, byBytes, &networkCodec))
	CIDR        = define(650, 651, "cidr", "", CategoryNetwork, -1, byBytes, &networkCodec)
	Numeric     = define(1700, 1231, "numeric", "", CategoryNumeric, -1, byNumeric, &numericCodec)
	RecordType  = define(2249, 2287, "record", "", CategoryPseudo, -1, byFields, &recordCodec)
	Void        = define(2278, 0, "void", "", CategoryPseudo, 4, unordered, &voidCodec)
	UUID        = define(2950, 2951, "uuid", "", CategoryUser, 16, byBytes, &uuidCodec)
	JSONB       = define(3802, 3807, "jsonb", "", CategoryUser, -1, byJSONB, &jsonbCodec)
	Refcursor   = define(1790, 2201, "refcursor", "", CategoryUser, -1, unordered, &textCodec)
	JSONPath    = define(4072, 4073, "jsonpath", "", CategoryUser, -1, unordered, &pathCodec)

	Bit      = define(1560, 1561, "bit", "", CategoryBits, -1, byBits, &bitCodec)
	Varbit   = preferred(define(1562, 1563, "varbit", "bit varying", CategoryBits, -1, byBits, &bitCodec))
	Money    = define(790, 791, "money", "", CategoryNumeric, 8, byInt, &moneyCodec)
	Macaddr  = define(829, 1040, "macaddr", "", CategoryUser, 6, byBytes, &macaddrCodec)
	Macaddr8 = define(774, 775, "macaddr8", "", CategoryUser, 8, byBytes, &macaddr8Codec)

	Point   = define(600, 1017, "point", "", CategoryGeometry, 16, unordered, &pointCodec)
	Box     = define(boxOID, 1020, "box", "", CategoryGeometry, 32, unordered, &boxCodec)
	Lseg    = define(601, 1018, "lseg", "", CategoryGeometry, 32, unordered, &lsegCodec)
	Line    = define(628, 629, "line", "", CategoryGeometry, 24, unordered, &lineCodec)
	Path    = define(602, 1019, "path", "", CategoryGeometry, -1, unordered, &geometricPathCodec)
	Polygon = define(604, 1027, "polygon", "", CategoryGeometry, -1, unordered, &polygonCodec)
	Circle  = define(718, 719, "circle", "", CategoryGeometry, 24, unordered, &circleCodec)

	TSVector = define(3614, 3643, "tsvector", "", CategoryUser, -1, byBytes, &tsvectorCodec)
	TSQuery  = define(3615, 3645, "tsquery", "", CategoryUser, -1, byQueryKey, &tsqueryCodec)

	Regproc       = objectID(24, 1008, "regproc")
	Regprocedure  = objectID(2202, 2207, "regprocedure")
	Regoper       = objectID(2203, 2208, "regoper")
	Regoperator   = objectID(2204, 2209, "regoperator")
	Regclass      = objectID(2205, 2210, "regclass")
	Regtype       = objectID(2206, 2211, "regtype")
	Regnamespace  = objectID(4089, 4090, "regnamespace")
	Regrole       = objectID(4096, 4097, "regrole")
	Regconfig     = objectID(3734, 3735, "regconfig")
	Regdictionary = objectID(3769, 3770, "regdictionary")
	Regcollation  = objectID(4191, 4192, "regcollation")

	Any                   = define(2276, 0, "any", `"any"`, CategoryPseudo, 4, unordered, &pseudoCodec)
	Trigger               = pseudo(2279, "trigger", 4)
	Cstring               = define(2275, 1263, "cstring", "", CategoryPseudo, -2, unordered, &textCodec)
	Internal              = pseudo(2281, "internal", 8)
	AnyArray              = pseudo(2277, "anyarray", -1)
	AnyElement            = pseudo(2283, "anyelement", 4)
	AnyNonArray           = pseudo(2776, "anynonarray", 4)
	AnyEnum               = pseudo(3500, "anyenum", 4)
	AnyCompatible         = pseudo(5077, "anycompatible", 4)
	AnyCompatibleArray    = pseudo(5078, "anycompatiblearray", -1)
	AnyCompatibleNonArray = pseudo(5079, "anycompatiblenonarray", 4)
)

// preferred marks the type that its category's overloads are chosen for, where nothing else decides.
func preferred(t *Type) *Type {
	t.Preferred = true
	return t
}

// vector defines an array type that counts from zero, and prints with spaces.
func vector(oid, arrayOID uint32, name string, elem *Type) *Type {
	t := define(oid, arrayOID, name, "", CategoryArray, -1, byElements, &vectorCodec)
	t.Elem = elem
	return t
}

// IsObjectID reports whether t is regclass or another of the reg* types.
func (t *Type) IsObjectID() bool { return t.codec == &regCodec }

// unsupportedTypes lists the types of PostgreSQL that txdb lacks.
var unsupportedTypes = strings.Fields(`cid xml pg_snapshot txid_snapshot event_trigger`)

// IsUnbuilt reports whether typname is a type of PostgreSQL that txdb lacks.
func IsUnbuilt(typname string) bool {
	return slices.Contains(unsupportedTypes, strings.TrimPrefix(typname, "_"))
}

var pseudoCodec = textOnlyCodec(parsePseudo, printString)

func parsePseudo(t *Type, _ *Style, _ string) (Value, error) {
	return Null, pgerr.New(pgerr.FeatureNotSupported, "cannot accept a value of type %s", t.Name)
}

var voidCodec = textOnlyCodec(
	func(*Type, *Style, string) (Value, error) { return NewString(""), nil },
	func(_ *Type, _ *Style, buf []byte, _ Value) []byte { return buf })
