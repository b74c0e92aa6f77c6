package datetime

// ZonedClock is a time of day with an offset, packed so that it sorts by
// universal time and then from east to west.
type ZonedClock int64

const (
	offsetBits = 18
	// MaxOffset bounds the seconds of a ZonedClock's offset, either way.
	MaxOffset = 16*3600 - 1
)

// NewZonedClock packs a time of day and its seconds east.
func NewZonedClock(clock, offset int64) ZonedClock {
	return ZonedClock((clock-offset*Second)<<offsetBits | (1<<(offsetBits-1)-offset)&(1<<offsetBits-1))
}

// Parts is the inverse of NewZonedClock.
func (z ZonedClock) Parts() (clock, offset int64) {
	offset = 1<<(offsetBits-1) - int64(z)&(1<<offsetBits-1)
	return int64(z)>>offsetBits + offset*Second, offset
}

// Append appends the text form.
func (z ZonedClock) Append(buf []byte) []byte {
	clock, offset := z.Parts()
	return appendOffset(AppendClock(buf, clock), offset)
}
