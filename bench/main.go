// Bench measures lifecycle against kind with chart-testing, and at two sizes of
// input, and prints Markdown tables. It runs on Linux, from the repository's
// root; `make bench` prepares and starts it. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// bench holds the settings of a benchmark run, and collects its results.
type bench struct {
	// lifecycle is the path of the program to measure.
	lifecycle string
	// firstRelease is the path of the first released version of that program.
	firstRelease string
	nodeImage    string
	// largeCharts holds the folders that the part "large" measures, separated by commas.
	largeCharts string
	// runs is how many times each command is measured.
	runs int
	// serial makes the part "repository" also run its charts one at a time.
	serial bool
	// crds is the folder of CRDs for the part "made-up", which does nothing without one.
	crds string
	// dir is the temporary folder for generated charts and scenario files.
	dir string

	// measurements and comparisons are the rows of the two tables that print writes.
	measurements []string
	comparisons  []string
}

// part is a benchmark that the flag -parts can select by name.
type part struct {
	name string
	run  func(*bench, context.Context) error
}

var parts = []part{
	{"cold", (*bench).coldStart},
	{"warm", (*bench).warmCluster},
	{"released", (*bench).againstFirstRelease},
	{"fix", (*bench).fixCommand},
	{"parallel", (*bench).parallelScenarios},
	{"repository", (*bench).chartRepository},
	{"no-controller", (*bench).withoutController},
	{"probes", (*bench).allProbes},
	{"variants", (*bench).variantsOfPlainChart},
	{"switches", (*bench).manySwitches},
	{"samples", (*bench).operatorWithSamples},
	{"made-up", (*bench).madeUpObjects},
	{"sidecar", (*bench).endlessSidecar},
	{"objects", (*bench).manyObjects},
	{"leftovers", (*bench).manyLeftovers},
	{"apps", (*bench).manyApps},
	{"log", (*bench).largeHookLog},
	{"large", (*bench).largeAgainstHelm},
	{"many-large", (*bench).manyLargeCharts},
	{"crds", (*bench).manyCRDs},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	b, selected, err := parseFlags()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.dir, err = os.MkdirTemp("", "lifecycle-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()

	// This first run fills the cache, so that no measurement includes a download or the build of the toolbox image.
	if _, err := measure(ctx, b.runOnEmbedded(objectsChart, "--set", "count=1")); err != nil {
		return err
	}
	var failures []error
	for _, p := range selected {
		if err := p.run(b, ctx); err != nil && ctx.Err() == nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.name, err))
		}
	}
	b.print()
	return errors.Join(append(failures, ctx.Err())...)
}

// parseFlags returns the settings on the command line, and the parts that it selects.
func parseFlags() (*bench, []part, error) {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	b := &bench{}
	list := flag.String("parts", strings.Join(names, ","), "what to measure; cold and warm need kind, ct, helm and kubectl on PATH")
	flag.IntVar(&b.runs, "runs", 3, "how often to measure each; the tables have the median")
	flag.StringVar(&b.lifecycle, "lifecycle", "bin/lifecycle", "the program to measure")
	flag.StringVar(&b.firstRelease, "released", "", "the first release's program, for the part of that name")
	flag.StringVar(&b.nodeImage, "node-image", "kindest/node:v"+cluster.DefaultVersion, "kind's node image")
	flag.StringVar(&b.largeCharts, "large", largeChart, "the charts for the part of that name, separated by commas")
	flag.BoolVar(&b.serial, "serial", false, "also run the 100 charts one at a time, and compare their findings")
	flag.StringVar(&b.crds, "crds", "", "a folder of CRDs, for the part made-up")
	flag.Parse()

	var selected []part
	for name := range strings.SplitSeq(*list, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, nil, fmt.Errorf("there is no part %q, only %s", name, strings.Join(names, ", "))
		}
		selected = append(selected, parts[i])
	}
	if b.runs < 1 {
		return nil, nil, errors.New("-runs must be at least 1")
	}
	return b, selected, nil
}

// runOnEmbedded returns the command line of "lifecycle run" on the embedded cluster.
func (b *bench) runOnEmbedded(args ...string) []string {
	return embeddedCommand(b.lifecycle, "run", args...)
}

// embeddedCommand returns a command line that uses the embedded cluster and pulls no image.
func embeddedCommand(program, subcommand string, args ...string) []string {
	return slices.Concat([]string{program, subcommand, "--cluster", "embedded", "--pull", "never"}, args)
}
