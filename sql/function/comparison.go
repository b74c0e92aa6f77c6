package function

import (
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Comparison marks an operator that agrees with Compare and AppendKey of its
// left type for both operands, so that indexes and hash joins can serve it.
type Comparison int

// The comparisons.
const (
	NotComparison Comparison = iota
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
)

// Operator returns the comparison's symbol.
func (c Comparison) Operator() string {
	return [...]string{Eq: "=", Ne: "<>", Lt: "<", Le: "<=", Gt: ">", Ge: ">="}[c]
}

func (c Comparison) negated() Comparison {
	return [...]Comparison{Eq: Ne, Ne: Eq, Lt: Ge, Le: Gt, Gt: Le, Ge: Lt}[c]
}

// Holds reports whether the comparison is true of operands whose Compare gave order.
func (c Comparison) Holds(order int) bool {
	switch c {
	case Eq:
		return order == 0
	case Ne:
		return order != 0
	case Lt:
		return order < 0
	case Le:
		return order <= 0
	case Gt:
		return order > 0
	}
	return order >= 0
}

// ErrUndefinedFor is the error for comparing values of a type that has no order, inside an array or a record.
func (c Comparison) ErrUndefinedFor(t *types.Type) error {
	if c == Eq || c == Ne {
		return pgerr.New(pgerr.UndefinedFunction, "could not identify an equality operator for type %s", t)
	}
	return pgerr.New(pgerr.UndefinedFunction, "could not identify a comparison function for type %s", t)
}
