package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
)

// againstReleased measures what the default run's provocations cost.
func (b *bench) againstReleased(ctx context.Context) error {
	if b.released == "" {
		return errors.New("-released names no program")
	}
	// Without its StatefulSet, the chart's hook finds no claim.
	idle, err := b.changedChart("idle", func(dir string) error { return os.Remove(filepath.Join(dir, "templates/statefulset.yaml")) })
	if err != nil {
		return err
	}
	released := func(chart string) []string { return append([]string{b.released}, b.embedded(chart)[1:]...) }
	samples, err := b.inTurn(ctx, released(databaseChart), b.embedded(databaseChart), released(idle), b.embedded(idle))
	if err != nil {
		return err
	}
	for i, chart := range []string{"The chart", "A chart that needs planting"} {
		then, now := b.record(chart+", first release", samples[2*i], false), b.record(chart+", now", samples[2*i+1], false)
		b.compare(chart+": now ÷ first release", now/then, []float64{1.1, 2}[i], "")
	}
	return nil
}

func (b *bench) fix(ctx context.Context) error {
	faulty, err := b.changedChart("faulty", func(dir string) error {
		file := filepath.Join(dir, "templates/cleanup.yaml")
		text, err := os.ReadFile(file)
		return errors.Join(err, os.WriteFile(file, bytes.Replace(text, []byte("watch, "), nil, 1), 0o600))
	})
	expecting := filepath.Join(b.dir, "expecting.yaml")
	if err := errors.Join(err, os.WriteFile(expecting, []byte("{chart: ./faulty, expect: [{check: rbac-denied}, {check: hook-log}]}"), 0o600)); err != nil {
		return err
	}
	repair := b.embedded(faulty)
	repair[1] = "fix"
	samples, err := b.inTurn(ctx, b.embedded(expecting), repair)
	if err != nil {
		return err
	}
	run, fix := b.record("A chart with one fault: `run`", samples[0], false), b.record("The same: `fix`", samples[1], false)
	b.compare("`fix` ÷ `run`, on a chart with one fault", fix/run, 2.5, "")
	return nil
}

// changedChart returns the folder of a changed copy of the database chart.
func (b *bench) changedChart(name string, change func(dir string) error) (string, error) {
	dir := filepath.Join(b.dir, name)
	if err := os.CopyFS(dir, os.DirFS(databaseChart)); err != nil {
		return "", err
	}
	return dir, change(dir)
}
