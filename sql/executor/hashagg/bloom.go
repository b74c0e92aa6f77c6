package hashagg

import "hash/maphash"

// bloomFilter rules out most keys that a map lacks. At two bytes a key it stays
// in the processor's cache, where a lookup in a large map would miss it.
type bloomFilter struct {
	seed  maphash.Seed
	words []uint64
}

const keysPerWord = 4

func newBloomFilter(keys map[string]int) bloomFilter {
	f := bloomFilter{seed: maphash.MakeSeed(), words: make([]uint64, len(keys)/keysPerWord+1)}
	for key := range keys {
		word, mask := f.locate(maphash.String(f.seed, key))
		*word |= mask
	}
	return f
}

func (f bloomFilter) mayHave(key []byte) bool {
	word, mask := f.locate(maphash.Bytes(f.seed, key))
	return *word&mask == mask
}

// locate picks a word by the high half of the hash, and two bits of that word by the lowest twelve bits.
func (f bloomFilter) locate(hash uint64) (word *uint64, mask uint64) {
	i := (hash >> 32) * uint64(len(f.words)) >> 32
	return &f.words[i], 1<<(hash&63) | 1<<(hash>>6&63)
}
