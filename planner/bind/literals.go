package bind

import (
	"strings"
	"time"

	"github.com/txdb/txdb/sql/types"
)

// Literals holds the values of those literals of one statement whose meaning
// depends on the clock, the settings or an enum's labels. A prepared statement
// that is bound again finds them here, and so keeps the values that it was
// prepared with. The zero value is ready.
type Literals struct {
	values map[literalKey]types.Value
	// ReadsClock says that one of them, such as 'now', would mean something else later.
	ReadsClock bool
}

type literalKey struct {
	oid     uint32
	typmod  int32
	rowType string // the relation's name, for a record
	text    string
}

// readLiteral returns the value of a literal of type t. It calls parse unless the value is known.
func (b *binder) readLiteral(t *types.Type, key literalKey, location int32, parse func(*types.Style) (types.Value, error)) types.Value {
	if b.Literals == nil || !dependsOnSession(t) {
		v, err := parse(b.Env.Style())
		check(location, err)
		return v
	}
	key.oid = t.OID
	if v, known := b.Literals.values[key]; known {
		return v
	}
	style := *b.Env.Style()
	style.Now = func() time.Time {
		// Reading a time of day always asks for today's date, which the plain type then drops.
		if t != types.Time || strings.Contains(strings.ToLower(key.text), "now") {
			b.Literals.ReadsClock = true
		}
		return b.Env.Style().Now()
	}
	v, err := parse(&style)
	check(location, err)
	if b.Literals.values == nil {
		b.Literals.values = map[literalKey]types.Value{}
	}
	b.Literals.values[key] = v
	return v
}

func dependsOnSession(t *types.Type) bool {
	if t.Elem != nil {
		return dependsOnSession(t.Elem)
	}
	switch t.Category {
	case types.CategoryDateTime, types.CategoryTimespan, types.CategoryEnum:
		return true
	}
	return t == types.RecordType
}
