package main

// While syncs go on, a thread of Go's runtime looks for blocked system calls every 20 µs, plus the
// kernel's timer slack. On a small machine those wake-ups take a twentieth of a busy server's time,
// so the slack is raised there, unless somebody has chosen one. Threads inherit it when they are
// made, and so this must run before the runtime starts.

/*
#include <sys/prctl.h>
#include <unistd.h>

enum { defaultSlackNanos = 50000, raisedSlackNanos = 400000, smallMachineCores = 4 };

__attribute__((constructor)) static void raiseTimerSlack(void) {
	if (sysconf(_SC_NPROCESSORS_ONLN) <= smallMachineCores && prctl(PR_GET_TIMERSLACK) == defaultSlackNanos) {
		prctl(PR_SET_TIMERSLACK, (unsigned long)raisedSlackNanos);
	}
}
*/
import "C"
