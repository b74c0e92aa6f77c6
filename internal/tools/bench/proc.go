package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// procFields returns the words of a file under /proc. There are none for a process that has ended, or outside Linux.
func procFields(format string, args ...any) []string {
	text, _ := os.ReadFile("/proc/" + fmt.Sprintf(format, args...))
	return strings.Fields(string(text))
}

// withChildren returns processes and their children.
func withChildren(pids []int) (members []string) {
	for _, pid := range pids {
		members = append(members, procFields("%d/task/%[1]d/children", pid)...)
		members = append(members, strconv.Itoa(pid))
	}
	return members
}

// cpuSeconds adds up the user and system time of processes and their children, living or reaped.
func cpuSeconds(pids ...int) (seconds float64) {
	const ticksPerSecond = 100
	const utime, stime, cutime, cstime = 13, 14, 15, 16 // fields of /proc/PID/stat, from 0
	for _, member := range withChildren(pids) {
		stat := procFields("%s/stat", member)
		seconds += (field(stat, utime) + field(stat, stime) + field(stat, cutime) + field(stat, cstime)) / ticksPerSecond
	}
	return seconds
}

// memoryMB adds up proportional set sizes, which count shared pages once.
func memoryMB(pids ...int) (total float64) {
	for _, member := range withChildren(pids) {
		rollup := procFields("%s/smaps_rollup", member)
		if i := slices.Index(rollup, "Pss:"); i >= 0 {
			total += field(rollup, i+1) / 1024
		}
	}
	return total
}

// peakMB is the most memory that a server's main process has held.
func peakMB(server *harness.Server) float64 {
	status := procFields("%d/status", server.PID())
	return field(status, slices.Index(status, "VmHWM:")+1) / 1024
}
