// Package spill provides containers of byte records that stay in memory up to a Budget and use a
// temporary file beyond it: Buffer is a list, Sorter an external merge sort, and Hash a multimap.
//
// A container never overwrites bytes that it has returned, so values decoded from them may alias
// them. Every container must be closed. None is safe for concurrent use.
package spill

import "github.com/txdb/txdb/internal/quota"

// Budget says how much one container may hold in memory, and where the rest goes.
type Budget struct {
	Bytes int64
	Dir   string
	// Memory and Disk are the accounts that the container charges. If Memory refuses, the container spills early.
	Memory, Disk *quota.Account
	// DiskFull, if set, reports that no more may be written.
	DiskFull func() bool
	// Interrupted is polled during long work.
	Interrupted func() error
}

// minHeld is what a container may keep in memory even when its account refuses, so that it still makes progress.
const minHeld = 64 << 10

// Exceeded reports whether a container that holds this many bytes should spill. If not, it has grown claim to cover them.
//
// A container leaves as much of its account free as it holds, for merging and for the rest of the query.
func (b *Budget) Exceeded(claim *quota.Claim, held int64) bool {
	if held > b.Bytes || held > minHeld && held > b.Memory.Room() {
		return true
	}
	refused := claim.Cover(b.Memory, held) != nil
	return refused && held > minHeld
}
