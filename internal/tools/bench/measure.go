package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The figures of one round. Zero means not measured.
const (
	rate = iota
	p99Millis
	cpuMicros
	megabytes
	figures
)

type sample [figures]float64

type samples []sample

func (s samples) sorted(figure int) (values []float64) {
	for _, each := range s {
		values = append(values, each[figure])
	}
	slices.Sort(values)
	return values
}

func (s samples) median(figure int) float64 { return median(s.sorted(figure)) }

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

func cell(format string, value float64) string {
	if value == 0 {
		return "-"
	}
	return fmt.Sprintf(format, value)
}

// String gives the cells of a table row.
func (s samples) String() string {
	rates := s.sorted(rate)
	return fmt.Sprintf("%.1f\t%.0f%%\t%s\t%s\t%s", s.median(rate), 100*(slices.Max(rates)-rates[0])/s.median(rate),
		cell("%.2f", s.median(p99Millis)), cell("%.1f", s.median(cpuMicros)), cell("%.0f", slices.Max(s.sorted(megabytes))))
}

// p99 reads pgbench's logs, whose third field is a latency in microseconds.
func p99(dir string) (milliseconds float64, err error) {
	logs, err := os.ReadDir(dir)
	if err != nil {
		return 0, err
	}
	var latencies []float64
	for _, log := range logs {
		text, err := os.ReadFile(filepath.Join(dir, log.Name()))
		if err != nil {
			return 0, err
		}
		for line := range strings.Lines(string(text)) {
			if micros := field(strings.Fields(line), 2); micros > 0 {
				latencies = append(latencies, micros/1000)
			}
		}
	}
	if len(latencies) == 0 {
		return 0, nil
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100], nil
}

// field is zero where there is no number.
func field(fields []string, i int) float64 {
	if i >= len(fields) {
		return 0
	}
	n, _ := strconv.ParseFloat(fields[i], 64)
	return n
}

// procFields gives nothing for a process that has ended, or outside Linux.
func procFields(format string, args ...any) []string {
	text, _ := os.ReadFile("/proc/" + fmt.Sprintf(format, args...))
	return strings.Fields(string(text))
}

// family returns processes and their children.
func family(pids []int) (members []string) {
	for _, pid := range pids {
		members = append(append(members, procFields("%d/task/%[1]d/children", pid)...), strconv.Itoa(pid))
	}
	return members
}

// cpuSeconds adds up the user and system time of processes and their children, living or reaped.
func cpuSeconds(pids ...int) (seconds float64) {
	const ticksPerSecond = 100
	for _, member := range family(pids) {
		stat := procFields("%s/stat", member)
		seconds += (field(stat, 13) + field(stat, 14) + field(stat, 15) + field(stat, 16)) / ticksPerSecond
	}
	return seconds
}

// memoryMB adds up proportional set sizes, which count shared pages once.
func memoryMB(pids ...int) (total float64) {
	for _, member := range family(pids) {
		rollup := procFields("%s/smaps_rollup", member)
		if i := slices.Index(rollup, "Pss:"); i >= 0 {
			total += field(rollup, i+1) / 1024
		}
	}
	return total
}
