package session

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// seededRandom is the state behind txdb.random_seed. Each transaction has a stream of its own, and one that aborts
// uses none up. So a session's committed transactions draw the same values whichever others of it aborted.
type seededRandom struct {
	seed      string
	committed int           // transactions that drew from this seed
	stream    *rand.ChaCha8 // nil until the transaction draws
}

// SeededRandom implements function.Seeder.
func (e environment) SeededRandom() *rand.ChaCha8 {
	seed, r := e.s.config.current.RandomSeed, &e.s.random
	if seed == "" {
		return nil
	}
	_ = e.s.client.RequireLeader() // which fails the round, on a reader
	if r.seed != seed {
		*r = seededRandom{seed: seed}
	}
	if r.stream == nil {
		r.stream = rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d %s", r.committed, seed)))
	}
	return r.stream
}

func (r *seededRandom) endTransaction(committed bool) {
	if committed && r.stream != nil {
		r.committed++
	}
	r.stream = nil
}
