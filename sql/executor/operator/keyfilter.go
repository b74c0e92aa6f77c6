package operator

import "hash/maphash"

// keyFilter rules out most keys that a map lacks. At two bytes a key it stays
// in the processor's cache, where a lookup in a large map would miss it.
type keyFilter struct {
	seed  maphash.Seed
	words []uint64
}

func newKeyFilter(keys map[string]int) keyFilter {
	f := keyFilter{maphash.MakeSeed(), make([]uint64, len(keys)/4+1)}
	for key := range keys {
		word, bits := f.place(maphash.String(f.seed, key))
		*word |= bits
	}
	return f
}

func (f keyFilter) mayHave(key []byte) bool {
	word, bits := f.place(maphash.Bytes(f.seed, key))
	return *word&bits == bits
}

func (f keyFilter) place(hash uint64) (word *uint64, bits uint64) {
	return &f.words[hash>>32*uint64(len(f.words))>>32], 1<<(hash&63) | 1<<(hash>>6&63)
}
