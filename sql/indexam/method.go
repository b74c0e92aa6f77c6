// Package indexam lists PostgreSQL's index access methods and operator classes, and says how txdb serves each.
//
// A btree index is ordered by its keys. Every other one is inverted: it has an entry for each term of each
// key. The operator class chooses the [Scheme] by which package terms takes a value apart.
package indexam

import "slices"

// Method is an index access method.
type Method struct {
	OID  uint32
	Name string
	// These say what PostgreSQL allows of an index.
	MultiColumn, Include, Exclusion bool
	Parameters                      []Parameter
}

// Btree names the method of ordered indexes. Only they can be unique, or have a direction.
const Btree = "btree"

// Parameter is a storage parameter of a method or an option of an operator class. They are recorded, and change nothing.
type Parameter struct {
	Name     string
	Kind     ParameterKind
	Min, Max float64
}

// ParameterKind is the type of a parameter's value.
type ParameterKind uint8

// The kinds of parameter.
const (
	Integer ParameterKind = iota
	Real
	Boolean
	OnOffAuto
)

var fillfactor = Parameter{"fillfactor", Integer, 10, 100}

// Methods lists the access methods.
var Methods = []*Method{
	{OID: 403, Name: Btree, MultiColumn: true, Include: true, Exclusion: true, Parameters: []Parameter{
		fillfactor, {Name: "deduplicate_items", Kind: Boolean}, {"vacuum_cleanup_index_scale_factor", Real, 0, 1e10},
	}},
	{OID: 405, Name: "hash", Exclusion: true, Parameters: []Parameter{fillfactor}},
	{OID: 783, Name: "gist", MultiColumn: true, Include: true, Exclusion: true, Parameters: []Parameter{
		fillfactor, {Name: "buffering", Kind: OnOffAuto},
	}},
	{OID: 2742, Name: "gin", MultiColumn: true, Parameters: []Parameter{
		{Name: "fastupdate", Kind: Boolean}, {"gin_pending_list_limit", Integer, 64, 1<<31 - 1},
	}},
	{OID: 4000, Name: "spgist", Include: true, Exclusion: true, Parameters: []Parameter{fillfactor}},
	{OID: 3580, Name: "brin", MultiColumn: true, Parameters: []Parameter{
		{"pages_per_range", Integer, 1, 131072}, {Name: "autosummarize", Kind: Boolean},
	}},
}

// MethodNamed returns a method, or nil.
func MethodNamed(name string) *Method {
	if i := slices.IndexFunc(Methods, func(m *Method) bool { return m.Name == name }); i >= 0 {
		return Methods[i]
	}
	return nil
}
