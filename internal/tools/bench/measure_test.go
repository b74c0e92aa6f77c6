package main

import "testing"

func TestSamplesString(t *testing.T) {
	s := samples{
		{rate: 120, cpuMicros: 10, megabytes: 300},
		{rate: 90, cpuMicros: 30, megabytes: 500},
		{rate: 100, cpuMicros: 20, megabytes: 400},
	}
	// The median rate, its spread, no p99, the median CPU time and the most memory.
	if got, want := s.String(), "100.0\t30%\t-\t20.0\t500"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
