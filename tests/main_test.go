package tests

import (
	"flag"
	"runtime"
	"strconv"
	"testing"
)

// leastParallel is how many parallel tests run at once even on few cores. Most of those wait for
// elections and timeouts. Tests that keep a core busy stay serial, so as not to set off elections in them.
const leastParallel = 4

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", strconv.Itoa(max(leastParallel, runtime.GOMAXPROCS(0)))) // the command line overrides it
	m.Run()
}
