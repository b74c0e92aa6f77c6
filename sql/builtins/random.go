package builtins

import (
	cryptorand "crypto/rand"
	"encoding/binary"
	"math/big"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
	"github.com/txdb/txdb/sql/types/numeric"
)

func errBounds() error { return errParameter("lower bound must be less than or equal to upper bound") }

func randomInt(low, high int64) (int64, error) {
	if low > high {
		return 0, errBounds()
	}
	if span := uint64(high-low) + 1; span != 0 {
		return low + int64(rand.Uint64N(span)), nil
	}
	return int64(rand.Uint64()), nil
}

func randomNumeric(low, high number) (number, error) {
	span, err := high.Sub(low)
	switch {
	case low.Form != numeric.Finite || high.Form != numeric.Finite:
		return span, errParameter("bounds cannot be NaN or infinity")
	case err != nil:
		return span, err
	case span.Sign() < 0:
		return span, errBounds()
	}
	steps := big.NewInt(span.Small)
	if span.Big != nil {
		steps.Set(span.Big)
	}
	step, err := cryptorand.Int(cryptorand.Reader, steps.Add(steps, big.NewInt(1)))
	if err != nil {
		return span, err
	}
	return low.Add(numeric.FromBig(step, int(span.Scale)))
}

// shiftedUUID is a version 7 UUID whose time is off by an interval.
func shiftedUUID(c *function.Call, shift interval) (string, error) {
	ts, err := shift.AddTo(datetime.FromTime(time.Now()), c.Env.Style().Zone)
	if err != nil {
		return "", err
	}
	millis := datetime.ToTime(ts).UnixMilli()
	if datetime.IsInfinite(ts) || millis>>48 != 0 {
		return "", datetime.ErrRange("timestamp")
	}
	id, err := uuid.NewV7()
	return string(append(binary.BigEndian.AppendUint64(nil, uint64(millis))[2:], id[6:]...)), err
}

func uuidVersion(s string) value {
	if id := uuid.UUID([]byte(s)); id.Variant() == uuid.RFC4122 {
		return types.NewInt(int64(id.Version()))
	}
	return null
}

func registerRandom(r *function.Registry) {
	r.Scalar("random() float8 volatile", func(*function.Call, []value) (value, error) { return types.NewFloat(rand.Float64()), nil })
	r.Scalar(each("random(min $, max $) $ volatile", "int4", "int8"), try2(randomInt))
	r.Scalar("random(min numeric, max numeric) numeric volatile", try2(randomNumeric))
	r.Scalar("random_normal(mean float8=0, stddev float8=1) float8 volatile", pure2(func(mean, deviation float64) float64 {
		return mean + deviation*rand.NormFloat64()
	}))
	for names, generate := range map[string]func() (uuid.UUID, error){"gen_random_uuid|uuidv4": uuid.NewRandom, "uuidv7": uuid.NewV7} {
		r.Scalar(names+"() uuid volatile", func(*function.Call, []value) (value, error) {
			id, err := generate()
			return types.NewString(string(id[:])), err
		})
	}
	r.Scalar("uuidv7(shift interval) uuid volatile", with1(shiftedUUID))
	r.Scalar("uuid_extract_version(uuid) int2", pure1(uuidVersion))
	r.Scalar("uuid_extract_timestamp(uuid) timestamptz", pure1(func(s string) value {
		if version := uuidVersion(s).Int(); version != 1 && version != 7 {
			return null
		}
		return types.NewTimestamp(time.Unix(uuid.UUID([]byte(s)).Time().UnixTime()))
	}))
}
