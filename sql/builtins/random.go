package builtins

import (
	cryptorand "crypto/rand"
	"math/big"
	"math/rand/v2"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerRandom(r *function.Registry) {
	r.Scalar("random() float8 volatile", randomFloat)
	r.Scalar(each("random(min $, max $) $ volatile", "int4", "int8"), with2(randomInt))
	r.Scalar("random(min numeric, max numeric) numeric volatile", with2(randomNumeric))
	r.Scalar("random_normal(mean float8=0, stddev float8=1) float8 volatile", with2(randomNormal))
}

func randomFloat(c *function.Call, _ []value) (value, error) {
	return types.NewFloat(rand.New(c.Random()).Float64()), nil
}

func randomInt(c *function.Call, low, high int64) (int64, error) {
	if low > high {
		return 0, errBounds()
	}
	if span := uint64(high-low) + 1; span != 0 {
		return low + int64(rand.New(c.Random()).Uint64N(span)), nil
	}
	return int64(c.Random().Uint64()), nil
}

func errBounds() error {
	return errInvalidParameter("lower bound must be less than or equal to upper bound")
}

func randomNumeric(c *function.Call, low, high number) (number, error) {
	span, err := high.Sub(low)
	switch {
	case low.Form != numeric.Finite || high.Form != numeric.Finite:
		return span, errInvalidParameter("bounds cannot be NaN or infinity")
	case err != nil:
		return span, err
	case span.Sign() < 0:
		return span, errBounds()
	}
	steps := big.NewInt(span.Small)
	if span.Big != nil {
		steps.Set(span.Big)
	}
	step, err := cryptorand.Int(c.Random(), steps.Add(steps, big.NewInt(1)))
	if err != nil {
		return span, err
	}
	return low.Add(numeric.FromBig(step, int(span.Scale)))
}

func randomNormal(c *function.Call, mean, deviation float64) (float64, error) {
	return mean + deviation*rand.New(c.Random()).NormFloat64(), nil
}
