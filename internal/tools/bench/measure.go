package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The indexes of a sample's figures.
const (
	rate = iota
	p99Millis
	cpuMicros
	megabytes
	figureCount
)

// sample holds the figures of one round. Zero means not measured.
type sample [figureCount]float64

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

// cell formats a figure, or gives a dash for one that was not measured.
func cell(format string, value float64) string {
	if value == 0 {
		return "-"
	}
	return fmt.Sprintf(format, value)
}

// String gives the cells of a table row.
func (s samples) String() string {
	rates := s.sorted(rate)
	spreadPercent := 100 * (slices.Max(rates) - slices.Min(rates)) / s.median(rate)
	return fmt.Sprintf("%.1f\t%.0f%%\t%s\t%s\t%s", s.median(rate), spreadPercent,
		cell("%.2f", s.median(p99Millis)), cell("%.1f", s.median(cpuMicros)), cell("%.0f", slices.Max(s.sorted(megabytes))))
}

// p99 returns the 99th percentile of the latencies in pgbench's logs, whose third field is a latency in microseconds.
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

// field returns fields[i] as a number, or zero if it is missing or is no number.
func field(fields []string, i int) float64 {
	if i >= len(fields) {
		return 0
	}
	n, _ := strconv.ParseFloat(fields[i], 64)
	return n
}
