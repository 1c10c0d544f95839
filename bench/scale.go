package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"
)

const databaseChart = "bench/charts/database"

func (b *bench) parallel(ctx context.Context) error {
	const count = 40
	type named struct {
		Name string `json:"name"`
	}
	var scenario struct {
		Chart string  `json:"chart"`
		Cases []named `json:"cases"`
	}
	for i := range count {
		scenario.Cases = append(scenario.Cases, named{fmt.Sprint("copy-", i)})
	}
	var err error
	if scenario.Chart, err = filepath.Abs(databaseChart); err != nil {
		return err
	}
	text, err := yaml.Marshal(scenario)
	file := filepath.Join(b.dir, "scenario.yaml")
	if err := errors.Join(err, os.WriteFile(file, text, 0o600)); err != nil {
		return err
	}
	samples, err := b.inTurn(ctx, b.embedded(databaseChart), b.embedded(file, "--parallel", fmt.Sprint(count)))
	if err != nil {
		return err
	}
	one := b.record("1 scenario, embedded", samples[0], true)
	many := b.record("40 scenarios, embedded, `--parallel 40`", samples[1], true)
	b.compare("40 scenarios ÷ one", many/one, 8, "")
	b.compare("40 scenarios: memory with the cluster", summarise(samples[1]).totalBytes/1e9, 1.5, " GB")
	return nil
}

func (b *bench) objects(ctx context.Context) error {
	return b.grow(ctx, "bench/charts/objects", "count", size{"200 objects", 200}, size{"2,000 objects", 2000})
}

func (b *bench) log(ctx context.Context) error {
	return b.grow(ctx, "bench/charts/log", "bytes", size{"1 MB of hook log", 1e6}, size{"100 MB of hook log", 100e6})
}

type size struct {
	label string
	value int
}

// grow measures a chart at two sizes.
func (b *bench) grow(ctx context.Context, chart, key string, small, large size) error {
	at := func(value int) []string { return b.embedded(chart, "--set", fmt.Sprint(key, "=", value)) }
	samples, err := b.inTurn(ctx, at(small.value), at(large.value))
	if err != nil {
		return err
	}
	smallTime, largeTime := b.record(small.label, samples[0], true), b.record(large.label, samples[1], true)
	b.compare(large.label+" ÷ "+small.label, largeTime/smallTime, float64(large.value/small.value), "")
	b.compare(large.label+": memory of `lifecycle`", summarise(samples[1]).processBytes/1e9, 1, " GB")
	return nil
}

// inTurn alternates the commands, so that a change in the machine's load meets them all.
func (b *bench) inTurn(ctx context.Context, commands ...[]string) ([][]sample, error) {
	samples := make([][]sample, len(commands))
	for range b.runs {
		for i, command := range commands {
			s, err := measure(ctx, command)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], s)
		}
	}
	return samples, nil
}
