package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// oneSetOfValues keeps a run to the values that plain Helm installs too.
const oneSetOfValues = "--variants=false"

// largeAgainstHelm compares a run from nothing with plain Helm on a cluster that is already up, and with "--probes all".
func (b *bench) largeAgainstHelm(ctx context.Context) error {
	for _, chart := range strings.Split(b.largeCharts, ",") {
		var plain []sample
		for range b.runs {
			s, err := b.plainHelm(ctx, chart)
			if err != nil {
				return err
			}
			plain = append(plain, s)
		}
		samples, err := b.measureInTurn(ctx,
			b.runOnEmbedded(chart, oneSetOfValues), b.runOnEmbedded(chart, oneSetOfValues, "--probes", "all"))
		if err != nil {
			return err
		}
		label := "The chart `" + filepath.Base(chart) + "`"
		helm := b.recordTime(label+": plain Helm on a running cluster", plain)
		byDefault := b.recordTimeAndMemory(label+": `lifecycle run`", samples[0])
		withAll := b.recordTimeAndMemory(label+": with `--probes all`", samples[1])
		b.compare(label+" ÷ plain Helm", byDefault/helm, 2, "")
		b.compare(label+": `--probes all` ÷ the default run", withAll/byDefault, 4, "")
	}
	return nil
}

// keptKubeconfig matches the path that a run with --keep prints.
var keptKubeconfig = regexp.MustCompile(`/\S+/kubeconfig`)

// plainHelm measures "helm install --wait" and "helm uninstall --wait" together, on a new embedded cluster that is already up.
func (b *bench) plainHelm(ctx context.Context, chart string) (total sample, err error) {
	// "lifecycle clean" removes every kept cluster in the temporary folder, so this one gets a folder of its own.
	ownTempDir := []string{"env", "TMPDIR=" + b.dir}
	keep := append(ownTempDir, b.runOnEmbedded(databaseChart, "--keep")...)
	output, err := exec.CommandContext(ctx, keep[0], keep[1:]...).CombinedOutput()
	defer func() {
		_, cleanErr := measure(context.WithoutCancel(ctx), append(ownTempDir, b.lifecycle, "clean"))
		err = errors.Join(err, cleanErr)
	}()
	if err != nil {
		return total, fmt.Errorf("starting a cluster: %w\n%s", err, output)
	}
	shared := []string{"--kubeconfig", string(keptKubeconfig.Find(output)), "--namespace", "plain", "--wait"}
	release := filepath.Base(chart)
	for _, command := range [][]string{{"helm", "install", release, chart, "--create-namespace"}, {"helm", "uninstall", release}} {
		s, err := measure(ctx, append(command, shared...))
		if err != nil {
			return total, err
		}
		total.seconds += s.seconds
	}
	return total, nil
}

// manyLargeCharts compares how soon the first install begins among 50 large charts, and for one.
func (b *bench) manyLargeCharts(ctx context.Context) error {
	const count = 50
	folder := filepath.Join(b.dir, "large")
	for i := range count {
		name := fmt.Sprint("large-", i)
		dir := filepath.Join(folder, name)
		if err := os.CopyFS(dir, os.DirFS(largeChart)); err != nil {
			return err
		}
		if err := writeFiles(dir, map[string]string{"Chart.yaml": "{apiVersion: v2, version: 1.0.0, name: " + name + "}"}); err != nil {
			return err
		}
	}
	var medians []float64
	for _, input := range []struct{ label, path string }{{"one large chart", largeChart}, {"50 large charts", folder}} {
		var samples []sample
		for range b.runs {
			s, err := measureUntilInstall(ctx, b.runOnEmbedded(input.path))
			if err != nil {
				return err
			}
			samples = append(samples, s)
		}
		medians = append(medians, b.recordTime("Until the first install, of "+input.label, samples))
	}
	b.compare("Until the first install: 50 large charts ÷ one", medians[1]/medians[0], 1.5, "")
	return nil
}

// measureUntilInstall measures how long a run takes to begin an install, and then interrupts it.
func measureUntilInstall(ctx context.Context, command []string) (sample, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	progress, err := cmd.StderrPipe()
	if err != nil {
		return sample{}, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return sample{}, err
	}
	var s sample
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if s.seconds == 0 && strings.HasSuffix(lines.Text(), ": install") {
			s.seconds = time.Since(start).Seconds()
			_ = cmd.Process.Signal(os.Interrupt) // it fails only if the run has ended
		}
	}
	err = cmd.Wait()
	if s.seconds == 0 {
		return s, errors.Join(errors.New("the run began no install"), err)
	}
	return s, nil
}

// manyCRDs compares the processor time and the memory of a run with 3 MB of CRDs, and with a tenth of that.
func (b *bench) manyCRDs(ctx context.Context) error {
	samples, err := b.measureInTurn(ctx, b.runOnEmbedded(largeChart, "--set", "crds=2"), b.runOnEmbedded(largeChart))
	if err != nil {
		return err
	}
	few := b.recordTimeAndMemory("0.3 MB of CRDs, CPU time", inCPUTime(samples[0]))
	many := b.recordTimeAndMemory("3 MB of CRDs, CPU time", inCPUTime(samples[1]))
	b.compare("Ten times the CRDs, in CPU time", many/few, 10, "")
	b.compare("Ten times the CRDs, in memory", summarise(samples[1]).totalBytes/summarise(samples[0]).totalBytes, 10, "")
	return nil
}
