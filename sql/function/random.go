package function

import (
	cryptorand "crypto/rand"
	"io"
	"math/rand/v2"
)

// RandomSource gives random numbers and bytes.
type RandomSource interface {
	rand.Source
	io.Reader
}

// Seeder is an Env whose random values can be made repeatable.
type Seeder interface {
	// SeededRandom returns nil unless a seed is set.
	SeededRandom() *rand.ChaCha8
}

// Random returns the source of the call's random values. Unless the session has a seed, its bytes are fit for secrets.
func (c *Call) Random() RandomSource {
	if seeder, ok := c.Env.(Seeder); ok {
		if seeded := seeder.SeededRandom(); seeded != nil {
			return seeded
		}
	}
	return systemRandom{}
}

type systemRandom struct{}

func (systemRandom) Uint64() uint64             { return rand.Uint64() }
func (systemRandom) Read(p []byte) (int, error) { return cryptorand.Read(p) }
