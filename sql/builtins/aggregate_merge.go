package builtins

import (
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

// These methods make count, min, max and the exact sums and averages function.Mergeable.

func (c *rowCounter) Partial() (int64, value, error) { return int64(*c), null, nil }

func (c *rowCounter) Merge(rows int64, _ value) (int, error) {
	*c += rowCounter(rows)
	return 0, nil
}

func (s *intSum) Partial() (int64, value, error) {
	total, err := s.overflow.Add(numeric.FromInt(s.sum))
	return s.count, types.NewNumeric(total), err
}

func (s *intSum) Merge(rows int64, v value) (_ int, err error) {
	s.overflow, err = s.overflow.Add(v.Numeric())
	s.count += rows
	return 0, err
}

func (s *numericSum) Partial() (int64, value, error) { return s.count, types.NewNumeric(s.sum), nil }

func (s *numericSum) Merge(rows int64, v value) (_ int, err error) {
	s.sum, err = s.sum.Add(v.Numeric())
	s.count += rows
	return 0, err
}

func (e *minMax) Partial() (int64, value, error) {
	if e.best.IsNull() {
		return 0, null, nil
	}
	return 1, e.best, nil
}

func (e *minMax) Merge(_ int64, v value) (int, error) { return e.Add([]value{v}) }
