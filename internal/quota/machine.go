package quota

import (
	"fmt"
	"math"
	"os"
	"sync"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Available returns the memory that the process may have: the least of the
// machine's, its cgroup's, and what its resource limits leave.
var Available = sync.OnceValue(func() int64 {
	least := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := provider(); err == nil { // an error means no limit of that kind
			least = min(least, bytes)
		}
	}
	// The runtime maps much that it never uses, and RLIMIT_AS and RLIMIT_DATA count it.
	// The first and sixth fields of statm are the pages that each has counted so far.
	var mapped, data, ignored uint64
	statm, _ := os.ReadFile("/proc/self/statm") // without it, nothing is taken off
	_, _ = fmt.Sscan(string(statm), &mapped, &ignored, &ignored, &ignored, &ignored, &data)
	for resource, pages := range map[int]uint64{syscall.RLIMIT_AS: mapped, syscall.RLIMIT_DATA: data} {
		var limit syscall.Rlimit
		if err := syscall.Getrlimit(resource, &limit); err != nil {
			continue
		}
		counted := pages * uint64(os.Getpagesize())
		left := limit.Cur - min(limit.Cur, counted)
		// Only two thirds: freed memory stays mapped, and a large object may not fit the gaps.
		least = min(least, left/3*2)
	}
	return int64(least)
})
