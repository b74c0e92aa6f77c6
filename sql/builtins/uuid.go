package builtins

import (
	"encoding/binary"
	"io"
	"time"

	"github.com/google/uuid"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/datetime"
)

func registerUUID(r *function.Registry) {
	r.Scalar("gen_random_uuid|uuidv4() uuid volatile", generateUUID(uuid.NewRandomFromReader))
	r.Scalar("uuidv7() uuid volatile", generateUUID(uuid.NewV7FromReader))
	r.Scalar("uuidv7(shift interval) uuid volatile", with1(shiftedUUID))
	r.Scalar("uuid_extract_version(uuid) int2", pure1(uuidVersion))
	r.Scalar("uuid_extract_timestamp(uuid) timestamptz", pure1(uuidTimestamp))
}

func generateUUID(generate func(io.Reader) (uuid.UUID, error)) evalFunc {
	return func(c *function.Call, _ []value) (value, error) {
		id, err := generate(c.Random())
		return types.NewString(string(id[:])), err
	}
}

// shiftedUUID is a version 7 UUID whose time is off by an interval.
func shiftedUUID(c *function.Call, shift interval) (string, error) {
	ts, err := shift.AddTo(datetime.FromTime(function.WallTime(c.Env)), c.Env.Style().Zone)
	if err != nil {
		return "", err
	}
	millis := datetime.ToTime(ts).UnixMilli()
	if datetime.IsInfinite(ts) || millis>>48 != 0 {
		return "", datetime.ErrRange("timestamp")
	}
	id, err := uuid.NewV7FromReader(c.Random())
	// The first 48 bits are the Unix time in milliseconds.
	timeBytes := binary.BigEndian.AppendUint64(nil, uint64(millis))[2:]
	return string(append(timeBytes, id[6:]...)), err
}

func uuidVersion(s string) value {
	if id := uuid.UUID([]byte(s)); id.Variant() == uuid.RFC4122 {
		return types.NewInt(int64(id.Version()))
	}
	return null
}

func uuidTimestamp(s string) value {
	if version := uuidVersion(s).Int(); version != 1 && version != 7 {
		return null
	}
	return types.NewTimestamp(time.Unix(uuid.UUID([]byte(s)).Time().UnixTime()))
}
