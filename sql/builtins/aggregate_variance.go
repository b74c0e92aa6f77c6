package builtins

import (
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerVariance(r *function.Registry) {
	declareVariance(r, "variance|var_samp", varianceKind{lostDegrees: 1})
	declareVariance(r, "var_pop", varianceKind{})
	declareVariance(r, "stddev|stddev_samp", varianceKind{lostDegrees: 1, stddev: true})
	declareVariance(r, "stddev_pop", varianceKind{stddev: true})
}

// varianceKind says which of the four variance aggregates is being computed.
type varianceKind struct {
	lostDegrees int64 // degrees of freedom: 1 for a sample, 0 for a population
	stddev      bool  // the result is the square root of the variance
}

func declareVariance(r *function.Registry, names string, kind varianceKind) {
	r.Aggregate(each(names+"($) float8", "float4", "float8"), func(*function.Call) function.Aggregate {
		return &floatVariance{varianceKind: kind}
	})
	r.Aggregate(each(names+"($) numeric", "int2", "int4", "int8", "numeric"), func(c *function.Call) function.Aggregate {
		return &exactVariance{varianceKind: kind, ints: c.ArgTypes[0] != types.Numeric}
	})
}

// floatVariance is the variance of floats. Like PostgreSQL, it uses the update of Youngs and Cramer.
type floatVariance struct {
	varianceKind
	count      int64
	sum        float64
	deviations float64 // the sum of the squared deviations from the mean
}

func (s *floatVariance) Add(args []value) (_ int, err error) {
	x := args[0].Float()
	n := float64(s.count + 1)
	s.sum, err = addFloats(s.sum, x)
	d := float64(x*n) - s.sum
	s.deviations += d * d / max(n*(n-1), 1)
	s.count++
	if err == nil && isInf(s.deviations) {
		err = errFloatOverflow()
	}
	return 0, err
}

func (s *floatVariance) Result() (value, error) {
	if s.count <= s.lostDegrees {
		return null, nil
	}
	variance := s.deviations / float64(s.count-s.lostDegrees)
	if s.stddev {
		variance = math.Sqrt(variance)
	}
	return types.NewFloat(variance), nil
}

// exactVariance is the variance of integers or numerics, computed from their exact sum and sum of squares.
type exactVariance struct {
	varianceKind
	ints         bool
	count        int64
	sum, squares number
}

func (s *exactVariance) Add(args []value) (_ int, err error) {
	x := numeric.FromInt(args[0].Int())
	if !s.ints {
		x = args[0].Numeric()
	}
	s.count++
	s.squares, err = multiplyAdd(x, x, s.squares)
	if err != nil {
		return 0, err
	}
	s.sum, err = s.sum.Add(x)
	return 0, err
}

func (s *exactVariance) Result() (value, error) {
	// The variance is (count*squares - sum²) / (count * (count - lostDegrees)).
	scaledSquares, err := s.squares.Mul(numeric.FromInt(s.count))
	if err != nil {
		return null, err
	}
	dividend, err := multiplyAdd(s.sum, s.sum.Neg(), scaledSquares)
	if err != nil || s.count <= s.lostDegrees {
		return null, err
	}
	if dividend.IsZero() {
		return types.NewNumeric(number{}), nil
	}
	divisor, _ := numeric.FromInt(s.count).Mul(numeric.FromInt(s.count - s.lostDegrees)) // 128 bits at most
	variance, err := dividend.Div(divisor)
	if err != nil || !s.stddev {
		return types.NewNumeric(variance), err
	}
	stddev, err := variance.SqrtTo(int(variance.Scale))
	return types.NewNumeric(stddev), err
}

// multiplyAdd returns a*b + c.
func multiplyAdd(a, b, c number) (number, error) {
	product, err := a.Mul(b)
	if err != nil {
		return c, err
	}
	return product.Add(c)
}
