package harness

import (
	"syscall"
	"time"
)

// sleepUntil asks the kernel, because Go's timers can be late by a millisecond.
func sleepUntil(due time.Time) {
	for left := time.Until(due); left > 0; left = time.Until(due) {
		_ = syscall.Nanosleep(new(syscall.NsecToTimespec(left.Nanoseconds())), nil) // a signal only cuts it short
	}
}
