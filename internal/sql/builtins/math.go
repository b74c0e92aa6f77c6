package builtins

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/txdb/txdb/internal/pgerr"
	"github.com/txdb/txdb/internal/sql/types"
	"github.com/txdb/txdb/internal/sql/types/numeric"
)

func floatSign(f float64) int { return types.CompareFloats(f, 0) }

func init() {
	for names, f := range map[string]func(float64) float64{
		"ceil|ceiling": math.Ceil, "floor": math.Floor, "round": math.RoundToEven, "trunc": math.Trunc, "cbrt": math.Cbrt,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "asinh": math.Asinh, "acosh": math.Acosh, "atanh": math.Atanh,
		"erf": math.Erf, "erfc": math.Erfc,
		"cot":     func(f float64) float64 { return 1 / math.Tan(f) },
		"degrees": func(f float64) float64 { return f / (math.Pi / 180) },
		"radians": func(f float64) float64 { return f * (math.Pi / 180) },
	} {
		def(names+"(float8) float8", try1(func(x float64) (float64, error) {
			if y := f(x); !math.IsNaN(y) || math.IsNaN(x) {
				return y, nil
			}
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "input is out of range")
		}))
	}
	def("||/(float8) float8", pure1(math.Cbrt))
	def("atan2(float8, float8) float8", pure2(math.Atan2))
	def("sign(float8) float8", pure1(func(f float64) float64 { return float64((floatSign(f) + cmp.Compare(f, 0)) / 2) }))
	def("pi() float8", func(*Call, []value) (value, error) { return types.NewFloat(math.Pi), nil })
	def("random() float8 volatile", func(*Call, []value) (value, error) { return types.NewFloat(rand.Float64()), nil })
	def("random(min int4, max int4) int4 volatile", try2(func(low, high int64) (int64, error) {
		if low > high {
			return 0, errParameter("lower bound must be less than or equal to upper bound")
		}
		return low + rand.Int64N(high-low+1), nil
	}))
	def("sqrt(float8) float8; |/(float8) float8", try1(func(f float64) (float64, error) {
		if f < 0 {
			return 0, pgerr.New(pgerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
		}
		return math.Sqrt(f), nil
	}))
	def("exp(float8) float8", try1(func(f float64) (float64, error) { return checkFloat(math.Exp(f), isInf(f), isInf(f)) }))
	def("ln(float8) float8", try1(func(f float64) (float64, error) { return math.Log(f), numeric.ErrLogarithm(floatSign(f)) }))
	def("log|log10(float8) float8", try1(func(f float64) (float64, error) {
		if whole := math.Round(math.Log10(f)); f > 0 && !isInf(f) && math.Pow10(int(whole)) == f {
			return whole, nil
		}
		return math.Log10(f), numeric.ErrLogarithm(floatSign(f))
	}))
	def("pow|power(float8, float8) float8; ^(float8, float8) float8", try2(func(x, y float64) (float64, error) {
		if err := numeric.ErrPower(floatSign(x), floatSign(y), math.Floor(y) == y || math.IsNaN(y)); err != nil {
			return 0, err
		}
		return checkFloat(math.Pow(x, y), isInf(x) || isInf(y), x == 0 || isInf(x) || isInf(y))
	}))
	def("sqrt(numeric) numeric", try1(number.Sqrt))
	def("exp(numeric) numeric", try1(number.Exp))
	def("ln(numeric) numeric", try1(number.Ln))
	def("log|log10(numeric) numeric", try1(numeric.FromInt(10).Log))
	def("log(numeric, numeric) numeric", try2(number.Log))
	def("pow|power(numeric, numeric) numeric; ^(numeric, numeric) numeric", try2(number.Pow))

	def("width_bucket(numeric, numeric, numeric, int4) int4", widthBucket)
	defAggregate("covar_pop(float8, float8) float8", func(*Call) Aggregate { return &covariance{} })
	defAggregate("covar_samp(float8, float8) float8", func(*Call) Aggregate { return &covariance{spread: spread{lost: 1}} })
	defAggregate("corr(float8, float8) float8", func(*Call) Aggregate { return &covariance{normalise: true} })
	for names, kind := range map[string]spread{
		"variance|var_samp": {lost: 1}, "var_pop": {}, "stddev|stddev_samp": {lost: 1, root: true}, "stddev_pop": {root: true},
	} {
		defAggregate(each(names+"($) float8", "float4", "float8"), func(*Call) Aggregate { return &floatSpread{spread: kind} })
		defAggregate(each(names+"($) numeric", "int2", "int4", "int8", "numeric"), func(c *Call) Aggregate {
			return &exactSpread{spread: kind, ints: c.ArgTypes[0] != types.Numeric}
		})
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
	if s.squares, err = multiplyAdd(x, x, s.squares); err == nil {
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
	if x, err = x.Div(pairs); err == nil && s.root {
		x, err = x.SqrtTo(int(x.Scale))
	}
	return types.NewNumeric(x), err
}

// covariance, once normalised, is the correlation.
type covariance struct {
	spread
	normalise bool
	x, y      floatSpread
	products  float64
}

func (s *covariance) Add(args []value) (int, error) {
	_, yErr := s.y.Add(args)
	_, xErr := s.x.Add(args[1:])
	s.count++
	n := float64(s.count)
	s.products += (float64(args[0].Float()*n) - s.y.sum) * (float64(args[1].Float()*n) - s.x.sum) / max(n*(n-1), 1)
	return 0, cmp.Or(yErr, xErr)
}

func (s *covariance) Result() (value, error) {
	divisor := float64(max(s.count-s.lost, 0))
	if s.normalise {
		divisor = math.Sqrt(s.x.deviations * s.y.deviations)
	}
	if divisor == 0 {
		return null, nil
	}
	return types.NewFloat(s.products / divisor), nil
}

func widthBucket(c *Call, args []value) (value, error) {
	x, low, high, count := args[0].Numeric(), args[1].Numeric(), args[2].Numeric(), args[3].Int()
	invalid := func(message string) (value, error) {
		return null, pgerr.New(pgerr.InvalidArgumentForWidthBucketFunction, "%s", message)
	}
	switch direction := high.Cmp(low); {
	case count <= 0:
		return invalid("count must be greater than zero")
	case max(x.Form, low.Form, high.Form) == numeric.NaN:
		return invalid("operand, lower bound, and upper bound cannot be NaN")
	case low.IsInf() || high.IsInf():
		return invalid("lower and upper bounds must be finite")
	case direction == 0:
		return invalid("lower bound cannot equal upper bound")
	case x.Cmp(low) == -direction:
		return types.NewInt(0), nil
	case x.Cmp(high) != -direction:
		return fitInt(c.Result, count+1)
	}
	offset, offsetErr := x.Sub(low)
	width, widthErr := high.Sub(low)
	scaled, scaleErr := offset.Mul(numeric.FromInt(count))
	bucket, err := scaled.DivTrunc(width)
	return types.NewInt(bucket.Small + 1), cmp.Or(offsetErr, widthErr, scaleErr, err)
}
