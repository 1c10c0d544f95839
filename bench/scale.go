package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"
)

// parallelScenarios compares 40 scenarios of the same chart, which all run at once, with one.
func (b *bench) parallelScenarios(ctx context.Context) error {
	const count = 40
	file := filepath.Join(b.dir, "scenario.yaml")
	if err := writeIdenticalCases(file, count); err != nil {
		return err
	}
	samples, err := b.measureInTurn(ctx, b.runOnEmbedded(databaseChart), b.runOnEmbedded(file, "--parallel", fmt.Sprint(count)))
	if err != nil {
		return err
	}
	one := b.recordTimeAndMemory("1 scenario, embedded", samples[0])
	many := b.recordTimeAndMemory("40 scenarios, embedded, `--parallel 40`", samples[1])
	b.compare("40 scenarios ÷ one", many/one, 8, "")
	b.compare("40 scenarios: memory with the cluster", summarise(samples[1]).totalBytes/1e9, 1.5, " GB")
	return nil
}

// writeIdenticalCases writes a scenario file for databaseChart with cases that differ only in their names.
func writeIdenticalCases(file string, count int) error {
	type scenarioCase struct {
		Name string `json:"name"`
	}
	type scenarioFile struct {
		Chart string         `json:"chart"`
		Cases []scenarioCase `json:"cases"`
	}
	chart, err := filepath.Abs(databaseChart)
	if err != nil {
		return err
	}
	scenario := scenarioFile{Chart: chart}
	for i := range count {
		scenario.Cases = append(scenario.Cases, scenarioCase{Name: fmt.Sprint("copy-", i)})
	}
	text, err := yaml.Marshal(scenario)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}

func (b *bench) manyObjects(ctx context.Context) error {
	return b.compareSizes(ctx, objectsChart, "count", size{"200 objects", 200}, size{"2,000 objects", 2000})
}

func (b *bench) largeHookLog(ctx context.Context) error {
	return b.compareSizes(ctx, logChart, "bytes", size{"1 MB of hook log", 1e6}, size{"100 MB of hook log", 100e6})
}

// size is a setting for the chart value that decides how large the input is, with its label in the tables.
type size struct {
	label string
	value int
}

// compareSizes runs a chart with its value key set to each of two sizes. The time may grow at most in proportion.
func (b *bench) compareSizes(ctx context.Context, chart, key string, small, large size) error {
	command := func(s size) []string {
		return b.runOnEmbedded(chart, "--variants=false", "--set", fmt.Sprint(key, "=", s.value))
	}
	samples, err := b.measureInTurn(ctx, command(small), command(large))
	if err != nil {
		return err
	}
	smallTime := b.recordTimeAndMemory(small.label, samples[0])
	largeTime := b.recordTimeAndMemory(large.label, samples[1])
	b.compare(large.label+" ÷ "+small.label, largeTime/smallTime, float64(large.value/small.value), "")
	b.compare(large.label+": memory of `lifecycle`", summarise(samples[1]).processBytes/1e9, 1, " GB")
	return nil
}

// manyLeftovers compares the CPU time for 2,000 objects that stay after the uninstall with that for 200.
func (b *bench) manyLeftovers(ctx context.Context) error {
	chart, err := filepath.Abs(objectsChart)
	if err != nil {
		return err
	}
	const name = "leftovers/scenario.yaml"
	text := fmt.Sprintf("{chart: %q, values: {stay: true}, expect: [{check: keep-policy}]}", chart)
	if err := writeFiles(b.dir, map[string]string{name: text}); err != nil {
		return err
	}
	scenario := filepath.Join(b.dir, name)
	samples, err := b.measureInTurn(ctx,
		b.runOnEmbedded(scenario, "--set", "count=200"),
		b.runOnEmbedded(scenario, "--set", "count=2000"))
	if err != nil {
		return err
	}
	few := b.recordTime("200 leftovers, CPU time", inCPUTime(samples[0]))
	many := b.recordTimeAndMemory("2,000 leftovers, CPU time", inCPUTime(samples[1]))
	b.compare("2,000 leftovers ÷ 200, in CPU time", many/few, 10, "")
	return nil
}

// inCPUTime returns copies of the samples that have their CPU time in place of the elapsed time.
func inCPUTime(samples []sample) []sample {
	var converted []sample
	for _, s := range samples {
		s.seconds = s.cpuSeconds
		converted = append(converted, s)
	}
	return converted
}
