// Bench measures lifecycle beside kind and chart-testing, and at two sizes of
// input, and prints Markdown tables. It runs on Linux, from the repository's
// root; `make bench` prepares and starts it. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

type bench struct {
	lifecycle, released, nodeImage string
	runs                           int
	// serial has the part "repository" run its charts one at a time too.
	serial bool
	// dir holds the generated files.
	dir string
	// measurements and comparisons are the rows of the two tables.
	measurements, comparisons []string
}

type part struct {
	name string
	run  func(*bench, context.Context) error
}

var parts = []part{
	{"cold", (*bench).cold},
	{"warm", (*bench).warm},
	{"released", (*bench).againstReleased},
	{"fix", (*bench).fix},
	{"parallel", (*bench).parallel},
	{"repository", (*bench).repository},
	{"probes", (*bench).probes},
	{"sidecar", (*bench).sidecar},
	{"objects", (*bench).objects},
	{"leftovers", (*bench).leftovers},
	{"log", (*bench).log},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	b := &bench{}
	list := flag.String("parts", strings.Join(names, ","), "what to measure; cold and warm need kind, ct, helm and kubectl on PATH")
	flag.IntVar(&b.runs, "runs", 3, "how often to measure each; the tables have the median")
	flag.StringVar(&b.lifecycle, "lifecycle", "bin/lifecycle", "the program to measure")
	flag.StringVar(&b.released, "released", "", "the first release's program, for the part of that name")
	flag.StringVar(&b.nodeImage, "node-image", "kindest/node:v"+cluster.DefaultVersion, "kind's node image")
	flag.BoolVar(&b.serial, "serial", false, "also run the 100 charts one at a time, and compare their findings")
	flag.Parse()
	var chosen []part
	for name := range strings.SplitSeq(*list, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return fmt.Errorf("there is no part %q, only %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, parts[i])
	}
	if b.runs < 1 {
		return errors.New("-runs must be at least 1")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	if b.dir, err = os.MkdirTemp("", "lifecycle-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	// Downloads and the toolbox are paid for once, and not by a measurement.
	if _, err := measure(ctx, b.embedded("bench/charts/objects", "--set", "count=1")); err != nil {
		return err
	}
	for _, p := range chosen {
		if partErr := p.run(b, ctx); partErr != nil && ctx.Err() == nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", p.name, partErr))
		}
	}
	b.print()
	return errors.Join(err, ctx.Err())
}

func (b *bench) embedded(args ...string) []string {
	return slices.Concat([]string{b.lifecycle, "run", "--cluster", "embedded", "--pull", "never"}, args)
}

// record adds a row for the samples of one command, and returns their median time.
func (b *bench) record(label string, samples []sample, withMemory bool) float64 {
	s := summarise(samples)
	memory := "| | |"
	if withMemory {
		memory = fmt.Sprintf("| %.0f MB | %.0f MB |", s.processBytes/1e6, s.totalBytes/1e6)
	}
	b.measurements = append(b.measurements, fmt.Sprintf("| %s | %.1f s | %.1f to %.1f s %s", label, s.median, s.fastest, s.slowest, memory))
	return s.median
}

func (b *bench) compare(label string, value, limit float64, unit string) {
	met := "yes"
	if value > limit {
		met = "no"
	}
	b.comparisons = append(b.comparisons, fmt.Sprintf("| %s | %.3g%s | %.3g%[3]s | %[5]s |", label, value, unit, limit, met))
}

func (b *bench) print() {
	fmt.Printf("%d cores, %s/%s, Kubernetes %s; runs of each: %d.\n\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, cluster.DefaultVersion, b.runs)
	fmt.Printf("| Comparison | Measured | Goal: at most | Met |\n|---|--:|--:|---|\n%s\n\n", strings.Join(b.comparisons, "\n"))
	fmt.Printf("| Command | Median | Range | Peak memory: `lifecycle` | With its cluster |\n|---|--:|--:|--:|--:|\n%s\n", strings.Join(b.measurements, "\n"))
}
