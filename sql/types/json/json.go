// Package json parses, stores and prints the documents of the types json and jsonb. It is internal to txdb.
//
// A json value is held as it was written. Use [Parse] for input and the cheaper [Read] for a value that has already
// been checked. Both give a tree of [Node]. A jsonb value is held as a [Binary], which is used without parsing.
package json

// Kind is the kind of a value, in the order that jsonb sorts. The numbers are on disk.
type Kind byte

// The kinds.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// IsScalar reports whether k is neither Array nor Object.
func (k Kind) IsScalar() bool { return k < Array }

// MaxDepth is the deepest nesting of arrays and objects.
const MaxDepth = 2000

// Value is a document or a part of one, as a [*Node] or a [Binary].
type Value interface {
	Kind() Kind
	// Len is the number of an array's elements or an object's members, and zero for a scalar.
	Len() int
	// Key returns the name of an object's member, and "" in an array.
	Key(i int) string
	Item(i int) Value
	// Find returns the index of an object's last member of that name, or -1.
	Find(key string) int
	// String returns the JSON text.
	String() string
	// Text returns the contents of a string, and the JSON text of anything else.
	Text() string
}
