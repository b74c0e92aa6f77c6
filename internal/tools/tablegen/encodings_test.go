package main

import "testing"

func TestRuns(t *testing.T) {
	var r runs
	for _, pair := range [][2]uint32{{0x80, 0x10}, {0x81, 0x11}, {0x82, 0x20}, {0x84, 0x21}} {
		r.add(pair[0], pair[1])
	}
	if got, want := string(r.text()), "80 10 2\n82 20 1\n84 21 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
