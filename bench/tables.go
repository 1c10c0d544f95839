package main

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// recordTime adds a row with the times of one command's samples, and returns their median in seconds.
func (b *bench) recordTime(label string, samples []sample) float64 {
	s := summarise(samples)
	b.measurements = append(b.measurements, timeCells(label, s)+" | |")
	return s.median
}

// recordTimeAndMemory is like recordTime, and also fills the row's two columns of peak memory.
func (b *bench) recordTimeAndMemory(label string, samples []sample) float64 {
	s := summarise(samples)
	memory := fmt.Sprintf(" %.0f MB | %.0f MB |", s.processBytes/1e6, s.totalBytes/1e6)
	b.measurements = append(b.measurements, timeCells(label, s)+memory)
	return s.median
}

func timeCells(label string, s summary) string {
	return fmt.Sprintf("| %s | %.1f s | %.1f to %.1f s |", label, s.median, s.fastest, s.slowest)
}

// compare adds a row that says whether a measured value is within its limit. The unit is empty for a ratio.
func (b *bench) compare(label string, value, limit float64, unit string) {
	met := "yes"
	if value > limit {
		met = "no"
	}
	b.comparisons = append(b.comparisons, fmt.Sprintf("| %s | %.3g%s | %.3g%s | %s |", label, value, unit, limit, unit, met))
}

// print writes a line about this machine, and the two tables, to standard output.
func (b *bench) print() {
	fmt.Printf("%d cores, %s/%s, Kubernetes %s; runs of each: %d.\n\n",
		runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, cluster.DefaultVersion, b.runs)

	fmt.Println("| Comparison | Measured | Goal: at most | Met |")
	fmt.Println("|---|--:|--:|---|")
	fmt.Println(strings.Join(b.comparisons, "\n"))
	fmt.Println()

	fmt.Println("| Command | Median | Range | Peak memory: `lifecycle` | With its cluster |")
	fmt.Println("|---|--:|--:|--:|--:|")
	fmt.Println(strings.Join(b.measurements, "\n"))
}
