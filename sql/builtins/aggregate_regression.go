package builtins

import (
	"cmp"
	"math"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

func registerRegression(r *function.Registry) {
	r.Aggregate("regr_count(float8, float8) int8", newRowCounter)
	declareRegression(r, "covar_pop", func(s *regression) (float64, float64) { return s.products, s.rows() })
	declareRegression(r, "covar_samp", func(s *regression) (float64, float64) { return s.products, s.rows() - 1 })
	declareRegression(r, "corr", (*regression).correlation)
	declareRegression(r, "regr_avgx", func(s *regression) (float64, float64) { return s.x.sum, s.rows() })
	declareRegression(r, "regr_avgy", func(s *regression) (float64, float64) { return s.y.sum, s.rows() })
	declareRegression(r, "regr_sxx", func(s *regression) (float64, float64) { return s.x.deviations, 1 })
	declareRegression(r, "regr_syy", func(s *regression) (float64, float64) { return s.y.deviations, 1 })
	declareRegression(r, "regr_sxy", func(s *regression) (float64, float64) { return s.products, 1 })
	declareRegression(r, "regr_slope", func(s *regression) (float64, float64) { return s.products, s.x.deviations })
	declareRegression(r, "regr_intercept", (*regression).intercept)
	declareRegression(r, "regr_r2", (*regression).rSquared)
}

// regressionResult gives an aggregate's result as a quotient. The result is NULL if the divisor is zero.
type regressionResult func(*regression) (dividend, divisor float64)

func declareRegression(r *function.Registry, name string, result regressionResult) {
	r.Aggregate(name+"(float8, float8) float8", func(*function.Call) function.Aggregate { return &regression{result: result} })
}

// regression is the state of the aggregates of two variables. Their arguments are y and then x.
type regression struct {
	x, y     floatVariance
	products float64 // the sum of the products of the deviations of x and y
	result   regressionResult
}

func (r *regression) Add(args []value) (int, error) {
	xDeviations, yDeviations := r.x.deviations, r.y.deviations
	_, yErr := r.y.Add(args)
	_, xErr := r.x.Add(args[1:])

	// PostgreSQL multiplies by a reciprocal here, which rounds differently from the division in floatVariance.Add,
	// so the deviations are computed again. The conversions keep the compiler from fusing operations.
	n := r.rows()
	dy := float64(args[0].Float()*n) - r.y.sum
	dx := float64(args[1].Float()*n) - r.x.sum
	scale := 1 / max(n*(n-1), 1)
	r.x.deviations = xDeviations + float64(dx*dx*scale)
	r.y.deviations = yDeviations + float64(dy*dy*scale)
	r.products += float64(dx * dy * scale)
	return 0, cmp.Or(yErr, xErr)
}

func (r *regression) Result() (value, error) {
	dividend, divisor := r.result(r)
	if r.x.count == 0 || divisor == 0 {
		return null, nil
	}
	return types.NewFloat(dividend / divisor), nil
}

func (r *regression) rows() float64 { return float64(r.x.count) }

func (r *regression) correlation() (dividend, divisor float64) {
	if r.x.deviations == 0 || r.y.deviations == 0 {
		return 0, 0
	}
	return r.products, math.Sqrt(r.x.deviations * r.y.deviations)
}

func (r *regression) intercept() (dividend, divisor float64) {
	if r.x.deviations == 0 {
		return 0, 0
	}
	return r.y.sum - r.x.sum*r.products/r.x.deviations, r.rows()
}

func (r *regression) rSquared() (dividend, divisor float64) {
	if r.x.deviations == 0 {
		return 0, 0
	}
	if r.y.deviations == 0 {
		return 1, 1
	}
	return r.products * r.products, r.x.deviations * r.y.deviations
}
