// Package pghash computes the hashes that PostgreSQL computes on a little-endian machine: a variant of Bob Jenkins's lookup3.
//
// They decide which partition holds a row, and applications keep them, so they can never change.
// Each has 64 bits. With the seed 0, the low half is PostgreSQL's 32-bit hash.
package pghash

import "math/bits"

type state struct{ a, b, c uint32 }

func start(length int, seed uint64) state {
	initial := 0x9e3779b9 + uint32(length) + 3923095
	s := state{initial, initial, initial}
	if seed != 0 {
		s.a += uint32(seed >> 32)
		s.b += uint32(seed)
		s.mix()
	}
	return s
}

func (s *state) mix() {
	a, b, c := s.a, s.b, s.c
	for _, rotation := range [...]int{4, 6, 8, 16, 19, 4} {
		a = (a - c) ^ bits.RotateLeft32(c, rotation)
		c += b
		a, b, c = b, c, a
	}
	*s = state{a, b, c}
}

func (s *state) finish() uint64 {
	a, b, c := s.a, s.b, s.c
	for _, rotation := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		c = (c ^ b) - bits.RotateLeft32(b, rotation)
		a, b, c = b, c, a
	}
	// Seven turns leave the words one place from where they began.
	return uint64(a)<<32 | uint64(b)
}

// word reads the bytes of data from an offset, at most four, with the first as the lowest.
func word(data string, offset int) (w uint32) {
	for i := min(offset+4, len(data)) - 1; i >= offset; i-- {
		w = w<<8 | uint32(data[i])
	}
	return w
}

// Bytes hashes a string of bytes.
func Bytes(data string, seed uint64) uint64 {
	s := start(len(data), seed)
	for ; len(data) >= 12; data = data[12:] {
		s.a += word(data, 0)
		s.b += word(data, 4)
		s.c += word(data, 8)
		s.mix()
	}
	s.a += word(data, 0)
	s.b += word(data, 4)
	s.c += word(data, 8) << 8
	return s.finish()
}

// Int hashes an integer, to the same value whatever its width.
func Int(n int64, seed uint64) uint64 {
	s := start(4, seed)
	s.a += uint32(n) ^ uint32((n^n>>63)>>32)
	return s.finish()
}

// PartitionSeed is the seed with which the columns of a hash partition key are hashed.
const PartitionSeed = 0x7A5B22367996DCFD

// Combine adds the hash of a partition key's next column to that of the earlier ones, which starts as 0.
func Combine(sum, next uint64) uint64 { return sum ^ (next + 0x49a0f4dd15e5a8e3 + sum<<54 + sum>>7) }
