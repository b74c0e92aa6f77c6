package indexam

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/types"
)

// Scheme is a way to derive terms from values.
type Scheme uint8

// The schemes.
const (
	Whole     Scheme = iota // the value itself
	Elements                // of an array
	JSONPaths               // each scalar of a jsonb, with the keys that lead to it
	JSONKeys                // those, and the keys at the top level
	Pairs                   // the keys and pairs of an hstore
	Lexemes                 // of a tsvector
	Trigrams                // of a text
	Intervals               // of a range or a multirange
	Networks                // the network part of an address
	Labels                  // the path of an ltree
	Shapes                  // the bounding box of a geometric value
	NoTerms                 // the index is empty, and serves no query
)

// Opclass is an operator class. Each is a family of its own.
type Opclass struct {
	OID          uint32
	Method, Name string
	// Input is the name of the type that it is for.
	Input     string
	Default   bool
	Extension string // empty if it is built in
	Scheme    Scheme
	Options   []Parameter
}

// Opclasses lists the operator classes, those of all extensions too. A class whose type txdb lacks is never found.
var Opclasses = listOpclasses()

// Find returns a method's class of some name, or nil.
func Find(method, name string) *Opclass {
	if i := slices.IndexFunc(Opclasses, func(c *Opclass) bool { return c.Name == name && c.Method == method }); i >= 0 {
		return Opclasses[i]
	}
	return nil
}

// Resolve returns the named class or, if the name is empty, a type's default one. It returns nil if there is none.
func Resolve(method, name string, t *types.Type) *Opclass {
	if name != "" {
		return Find(method, name)
	}
	for _, input := range inputsOf(t) {
		for _, c := range Opclasses {
			if c.Default && c.Input == input && c.Method == method {
				return c
			}
		}
	}
	return nil
}

// Accepts reports whether the class can index a type.
func (c *Opclass) Accepts(t *types.Type) bool {
	isText := func(name string) bool { return name == "text" || name == "varchar" }
	inputs := inputsOf(t)
	return slices.Contains(inputs, c.Input) || isText(inputs[0]) && (isText(c.Input) || c.Input == "bpchar")
}

// inputsOf returns the names of the types that t can be taken for without a conversion, the best first.
func inputsOf(t *types.Type) []string {
	t = t.Underlying()
	switch {
	case t.IsComposite():
		return []string{"record"}
	case t.Category == types.CategoryEnum:
		return []string{"anyenum"}
	case t.IsRange():
		return []string{"anyrange"}
	case t.IsMultirange():
		return []string{"anymultirange"}
	case t == types.OIDVector, t.Elem == types.Ltree:
		return []string{t.Name, "anyarray"}
	case t.Elem != nil:
		return []string{"anyarray"}
	case t == types.Varchar, t == types.Citext, t == types.NodeTree:
		return []string{t.Name, "text"}
	case t == types.CIDR:
		return []string{t.Name, "inet"}
	case t == types.Bit:
		return []string{t.Name, "varbit"}
	case t == types.Varbit:
		return []string{t.Name, "bit"}
	case t.IsObjectID():
		return []string{"oid"}
	}
	return []string{t.Name}
}

// Excludes reports whether an exclusion constraint can use an operator with the class.
func (c *Opclass) Excludes(operator string) bool {
	switch c.Scheme {
	case Whole:
		return operator == "=" || operator == "<>" && c.Extension == "btree_gist"
	case Intervals:
		return operator == "=" || operator == "&&" || operator == "-|-"
	case Networks:
		return operator == "=" || operator == "&&" || operator == "<>"
	case Shapes:
		return operator == "~=" || operator == "&&"
	case Labels:
		return operator == "="
	}
	return false
}

// The first OIDs of the classes that are numbered in the order of their declaration.
const (
	firstBuiltinOID = 10000
	firstMemberOID  = 16100
)

// fixedOIDs holds the btree classes whose OIDs are the same in every PostgreSQL.
var fixedOIDs = map[string]uint32{
	"int4_ops": 1978, "int2_ops": 1979, "oid_ops": 1981, "date_ops": 3122, "float8_ops": 3123, "int8_ops": 3124, "numeric_ops": 3125,
	"text_ops": 3126, "timestamptz_ops": 3127, "timestamp_ops": 3128, "text_pattern_ops": 4217, "varchar_pattern_ops": 4218,
	"bpchar_pattern_ops": 4219,
}

// opclassList builds Opclasses.
type opclassList []*Opclass

// add declares a class for each of some words. A word is the class's type, or else NAME:TYPE, and pattern makes the name
// from it. A class is the type's default unless its word starts with a minus.
func (l *opclassList) add(like Opclass, pattern, words string) {
	for word := range strings.FieldsSeq(words) {
		c := like
		word, optional := strings.CutPrefix(word, "-")
		name, input, renamed := strings.Cut(word, ":")
		if !renamed {
			input = name
		}
		c.Name = strings.Replace(pattern, "*", name, 1)
		c.Input = input
		c.Default = !optional
		c.OID = firstBuiltinOID + uint32(len(*l))
		if c.Extension != "" {
			c.OID += firstMemberOID - firstBuiltinOID
		} else if c.Method == Btree && fixedOIDs[c.Name] != 0 {
			c.OID = fixedOIDs[c.Name]
		}
		*l = append(*l, &c)
	}
}

// Groups of types that several methods have classes for.
const (
	measures = "int2 int4 int8 float4 float8 numeric oid date time timetz timestamp timestamptz interval uuid macaddr macaddr8 "
	strs     = "text bpchar bytea "
	compared = measures + strs + `bool char name inet oidvector xid8 tid pg_lsn jsonb record array:anyarray enum:anyenum range:anyrange
		multirange:anymultirange -cidr:inet -varchar:text -text_pattern:text -varchar_pattern:text -bpchar_pattern:bpchar `
)

func optional(words string) string { return "-" + strings.Join(strings.Fields(words), " -") }

func listOpclasses() []*Opclass {
	var l opclassList
	signature := []Parameter{{"siglen", Integer, 1, 2024}}
	// Those of extensions come first, so that their OIDs stay below those of users' objects.
	l.add(Opclass{Extension: "citext", Method: Btree}, "*_ops", "citext -citext_pattern:citext")
	l.add(Opclass{Extension: "citext", Method: "hash"}, "*_ops", "citext")
	l.add(Opclass{Extension: "hstore", Method: Btree}, "btree_*_ops", "hstore")
	l.add(Opclass{Extension: "hstore", Method: "hash"}, "hash_*_ops", "hstore")
	l.add(Opclass{Extension: "hstore", Method: "gin", Scheme: Pairs}, "gin_*_ops", "hstore")
	l.add(Opclass{Extension: "hstore", Method: "gist", Scheme: Pairs, Options: signature}, "gist_*_ops", "hstore")
	l.add(Opclass{Extension: "ltree", Method: Btree}, "*_ops", "ltree")
	l.add(Opclass{Extension: "ltree", Method: "hash"}, "hash_*_ops", "ltree")
	l.add(Opclass{Extension: "ltree", Method: "gist", Scheme: Labels, Options: signature}, "gist_*_ops", "ltree")
	l.add(Opclass{Extension: "ltree", Method: "gist", Scheme: NoTerms, Options: signature}, "gist_*_ops", "_ltree")
	l.add(Opclass{Extension: "pg_trgm", Method: "gin", Scheme: Trigrams}, "gin_*_ops", "-trgm:text")
	l.add(Opclass{Extension: "pg_trgm", Method: "gist", Scheme: Trigrams, Options: signature}, "gist_*_ops", "-trgm:text")
	l.add(Opclass{Extension: "btree_gin", Method: "gin"}, "*_ops",
		measures+strs+"bool char name inet cidr varchar money bit varbit enum:anyenum")
	l.add(Opclass{Extension: "btree_gist", Method: "gist"}, "gist_*_ops",
		measures+strs+"bool inet cidr cash:money bit vbit:varbit enum:anyenum")

	l.add(Opclass{Method: Btree}, "*_ops", compared+"money bit varbit tsvector tsquery")
	l.add(Opclass{Method: "hash"}, "*_ops", compared+"xid cid aclitem")
	l.add(Opclass{Method: "gin", Scheme: Elements}, "*_ops", "array:anyarray")
	l.add(Opclass{Method: "gin", Scheme: JSONKeys}, "*_ops", "jsonb")
	l.add(Opclass{Method: "gin", Scheme: JSONPaths}, "*_ops", "-jsonb_path:jsonb")
	l.add(Opclass{Method: "gin", Scheme: Lexemes}, "*_ops", "tsvector")
	l.add(Opclass{Method: "gist", Scheme: Lexemes, Options: signature}, "*_ops", "tsvector")
	l.add(Opclass{Method: "gist", Scheme: NoTerms}, "*_ops", "tsquery")
	l.add(Opclass{Method: "gist", Scheme: Intervals}, "*_ops", "range:anyrange multirange:anymultirange")
	l.add(Opclass{Method: "gist", Scheme: Networks}, "*_ops", "-inet")
	l.add(Opclass{Method: "spgist"}, "*_ops", "text")
	l.add(Opclass{Method: "spgist", Scheme: Intervals}, "*_ops", "range:anyrange")
	l.add(Opclass{Method: "spgist", Scheme: Networks}, "*_ops", "inet")
	l.add(Opclass{Method: "brin"}, "*_minmax_ops", measures+strs+"char name bit varbit tid pg_lsn -inet")
	l.add(Opclass{Method: "brin", Options: []Parameter{{"values_per_range", Integer, 8, 256}}},
		"*_minmax_multi_ops", optional(measures+"inet tid pg_lsn"))
	bloom := []Parameter{{"n_distinct_per_range", Real, -1, 1<<31 - 1}, {"false_positive_rate", Real, 1e-4, 0.25}}
	l.add(Opclass{Method: "brin", Options: bloom}, "*_bloom_ops", optional(measures+strs+"char name inet tid pg_lsn"))
	l.add(Opclass{Method: "brin", Scheme: Intervals}, "*_inclusion_ops", "range:anyrange")
	l.add(Opclass{Method: "brin", Scheme: Networks}, "*_inclusion_ops", "inet")
	l.add(Opclass{Method: "gist", Scheme: Shapes}, "*_ops", "point box poly:polygon circle")
	l.add(Opclass{Method: "spgist", Scheme: Shapes}, "*_ops", "quad_point:point -kd_point:point box poly:polygon")
	l.add(Opclass{Method: "brin", Scheme: Shapes}, "*_inclusion_ops", "box")
	return l
}
