package catalog

import (
	"sync/atomic"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/parser"
)

// Source is a stored expression or query: its text, and what its names meant
// when it was defined. Binding it again uses those meanings, so it is
// unaffected by renames, added columns and the search path.
type Source struct {
	SQL       string           `json:"sql"`
	Table     string           `json:"table,omitempty"`     // the name of the table that an expression is over
	Relations map[string]OID   `json:"relations,omitempty"` // by the name as written
	Types     map[string]OID   `json:"types,omitempty"`
	Routines  map[string][]OID `json:"routines,omitempty"` // the overloads that were chosen
	Columns   map[OID][]string `json:"columns,omitempty"`  // per relation; "" for a dropped column
	// Extensions holds, by the name of a function or an operator as written, the extensions whose overloads were chosen.
	Extensions map[string][]OID `json:"extensions,omitempty"`
	// Collations holds a reference for each name. A definition that the first release stored has none.
	Collations map[string]string `json:"collations,omitempty"`
	// Literals holds the stored form of each quoted literal whose meaning could
	// change, such as a date or an enum's label, by its type's OID and its text.
	Literals map[string][]byte `json:"literals,omitempty"`
	Uses     []Use             `json:"uses,omitempty"`
	// Verified says that SQL came from parser.Deparse. Older text is repaired as it is read.
	Verified bool `json:"verified,omitempty"`

	tree atomic.Pointer[pg.Node]
}

// Expr returns the parsed expression.
func (s *Source) Expr() (*pg.Node, error) { return s.parsed(false) }

// Statement returns the parsed query.
func (s *Source) Statement() (*pg.Node, error) { return s.parsed(true) }

func (s *Source) parsed(isQuery bool) (*pg.Node, error) {
	if tree := s.tree.Load(); tree != nil {
		return tree, nil
	}
	parse := parser.ParseStored
	if !s.Verified {
		parse = parser.ParseUnverified
	}
	tree, err := parse(s.SQL, isQuery)
	s.tree.Store(tree)
	return tree, err
}

// Use is a dependency on an object, or on one of a relation's columns.
type Use struct {
	OID    OID `json:"oid"`
	Attnum int `json:"attnum,omitempty"` // from 1; 0 for the object itself
}

// Needs reports whether the source depends on the object or, if u names a
// column, on that column. A nil source needs nothing.
func (s *Source) Needs(u Use) bool {
	if s == nil {
		return false
	}
	for _, have := range s.Uses {
		if have.OID == u.OID && (u.Attnum == 0 || u.Attnum == have.Attnum) {
			return true
		}
	}
	return false
}

// usedObjects returns those that the source, which may be nil, depends on.
func (s *Source) usedObjects() (oids []OID) {
	if s == nil {
		return nil
	}
	for _, u := range s.Uses {
		oids = append(oids, u.OID)
	}
	return oids
}
