package builtins

import (
	"cmp"
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerStatistics(r *function.Registry) {
	for names, kind := range map[string]spread{
		"variance|var_samp": {lost: 1}, "var_pop": {}, "stddev|stddev_samp": {lost: 1, root: true}, "stddev_pop": {root: true},
	} {
		r.Aggregate(each(names+"($) float8", "float4", "float8"), func(*function.Call) function.Aggregate {
			return &floatSpread{spread: kind}
		})
		r.Aggregate(each(names+"($) numeric", "int2", "int4", "int8", "numeric"), func(c *function.Call) function.Aggregate {
			return &exactSpread{spread: kind, ints: c.ArgTypes[0] != types.Numeric}
		})
	}
	r.Aggregate("regr_count(float8, float8) int8", func(*function.Call) function.Aggregate { return new(counter) })
	// Each gives a quotient, which is NULL if its divisor is zero.
	for name, quotient := range map[string]func(n float64, x, y floatSpread, products float64) (float64, float64){
		"covar_pop":  func(n float64, _, _ floatSpread, xy float64) (float64, float64) { return xy, n },
		"covar_samp": func(n float64, _, _ floatSpread, xy float64) (float64, float64) { return xy, n - 1 },
		"corr": func(_ float64, x, y floatSpread, xy float64) (float64, float64) {
			if x.deviations == 0 || y.deviations == 0 {
				return 0, 0
			}
			return xy, math.Sqrt(x.deviations * y.deviations)
		},
		"regr_avgx":  func(n float64, x, _ floatSpread, _ float64) (float64, float64) { return x.sum, n },
		"regr_avgy":  func(n float64, _, y floatSpread, _ float64) (float64, float64) { return y.sum, n },
		"regr_sxx":   func(_ float64, x, _ floatSpread, _ float64) (float64, float64) { return x.deviations, 1 },
		"regr_syy":   func(_ float64, _, y floatSpread, _ float64) (float64, float64) { return y.deviations, 1 },
		"regr_sxy":   func(_ float64, _, _ floatSpread, xy float64) (float64, float64) { return xy, 1 },
		"regr_slope": func(_ float64, x, _ floatSpread, xy float64) (float64, float64) { return xy, x.deviations },
		"regr_intercept": func(n float64, x, y floatSpread, xy float64) (float64, float64) {
			if x.deviations == 0 {
				return 0, 0
			}
			return y.sum - x.sum*xy/x.deviations, n
		},
		"regr_r2": func(_ float64, x, y floatSpread, xy float64) (float64, float64) {
			if x.deviations == 0 {
				return 0, 0
			}
			if y.deviations == 0 {
				return 1, 1
			}
			return xy * xy, x.deviations * y.deviations
		},
	} {
		r.Aggregate(name+"(float8, float8) float8", func(*function.Call) function.Aggregate { return &regression{quotient: quotient} })
	}
}

// spread is a variance or, with root, a standard deviation.
type spread struct {
	count, lost int64 // a sample has lost one degree of freedom
	root        bool
}

// floatSpread uses the update of Youngs and Cramer.
type floatSpread struct {
	spread
	sum, deviations float64
}

func (s *floatSpread) Add(args []value) (_ int, err error) {
	x, n := args[0].Float(), float64(s.count+1)
	s.sum, err = addFloats(s.sum, x)
	d := float64(x*n) - s.sum
	s.deviations += d * d / max(n*(n-1), 1)
	s.count++
	if err == nil && isInf(s.deviations) {
		_, err = checkFloat(s.deviations, false, true)
	}
	return 0, err
}

func (s *floatSpread) Result() (value, error) {
	if s.count <= s.lost {
		return null, nil
	}
	variance := s.deviations / float64(s.count-s.lost)
	if s.root {
		variance = math.Sqrt(variance)
	}
	return types.NewFloat(variance), nil
}

type exactSpread struct {
	spread
	ints         bool
	sum, squares number
}

// multiplyAdd returns a*b + c.
func multiplyAdd(a, b, c number) (number, error) {
	product, err := a.Mul(b)
	if err != nil {
		return c, err
	}
	return product.Add(c)
}

func (s *exactSpread) Add(args []value) (_ int, err error) {
	x := numeric.FromInt(args[0].Int())
	if !s.ints {
		x = args[0].Numeric()
	}
	s.squares, err = multiplyAdd(x, x, s.squares)
	if err == nil {
		s.sum, err = s.sum.Add(x)
	}
	s.count++
	return 0, err
}

func (s *exactSpread) Result() (value, error) {
	x, err := s.squares.Mul(numeric.FromInt(s.count))
	if err == nil {
		x, err = multiplyAdd(s.sum, s.sum.Neg(), x)
	}
	if err != nil || s.count <= s.lost {
		return null, err
	}
	if x.IsZero() {
		return types.NewNumeric(number{}), nil
	}
	pairs, _ := numeric.FromInt(s.count).Mul(numeric.FromInt(s.count - s.lost)) // 128 bits at most
	x, err = x.Div(pairs)
	if err == nil && s.root {
		x, err = x.SqrtTo(int(x.Scale))
	}
	return types.NewNumeric(x), err
}

// regression takes pairs of y and x.
type regression struct {
	x, y     floatSpread
	products float64
	quotient func(n float64, x, y floatSpread, products float64) (dividend, divisor float64)
}

func (r *regression) Add(args []value) (int, error) {
	x, y := r.x.deviations, r.y.deviations
	_, yErr := r.y.Add(args)
	_, xErr := r.x.Add(args[1:])
	n := float64(r.x.count)
	dy := float64(args[0].Float()*n) - r.y.sum
	dx := float64(args[1].Float()*n) - r.x.sum
	scale := 1 / max(n*(n-1), 1)
	r.x.deviations, r.y.deviations = x+float64(dx*dx*scale), y+float64(dy*dy*scale)
	r.products += float64(dx * dy * scale)
	return 0, cmp.Or(yErr, xErr)
}

func (r *regression) Result() (value, error) {
	dividend, divisor := r.quotient(float64(r.x.count), r.x, r.y, r.products)
	if r.x.count == 0 || divisor == 0 {
		return null, nil
	}
	return types.NewFloat(dividend / divisor), nil
}
