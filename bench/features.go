package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// againstFirstRelease measures how much slower the default run is than that of the first release,
// which created no objects of its own to test a chart with.
func (b *bench) againstFirstRelease(ctx context.Context) error {
	if b.firstRelease == "" {
		return errors.New("-released names no program")
	}
	// Without the StatefulSet, the hook finds no PVC to delete, so lifecycle has to create one for it.
	withoutPVC, err := b.copyDatabaseChart("idle", nil)
	if err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(withoutPVC, "templates/statefulset.yaml")); err != nil {
		return err
	}
	charts := []struct {
		label string
		dir   string
		limit float64
	}{
		{"The chart", databaseChart, 1.1},
		{"A chart that needs planting", withoutPVC, 2},
	}
	for _, chart := range charts {
		samples, err := b.measureInTurn(ctx, embeddedCommand(b.firstRelease, "run", chart.dir), b.runOnEmbedded(chart.dir))
		if err != nil {
			return err
		}
		released := b.recordTime(chart.label+", first release", samples[0])
		current := b.recordTime(chart.label+", now", samples[1])
		b.compare(chart.label+": now ÷ first release", current/released, chart.limit, "")
	}
	return nil
}

// fixCommand compares "lifecycle fix" with "lifecycle run", on a chart whose hook lacks the permission to watch.
func (b *bench) fixCommand(ctx context.Context) error {
	hook, err := os.ReadFile(filepath.Join(databaseChart, hookTemplate))
	if err != nil {
		return err
	}
	faulty, err := b.copyDatabaseChart("faulty", map[string]string{hookTemplate: strings.Replace(string(hook), "watch, ", "", 1)})
	if err != nil {
		return err
	}
	// The scenario expects the findings, because only a command that succeeds is measured.
	scenario := filepath.Join(b.dir, "expecting.yaml")
	const expectations = "{chart: ./faulty, expect: [{check: rbac-denied}, {check: hook-log}]}"
	if err := os.WriteFile(scenario, []byte(expectations), 0o600); err != nil {
		return err
	}
	samples, err := b.measureInTurn(ctx, b.runOnEmbedded(scenario), embeddedCommand(b.lifecycle, "fix", faulty))
	if err != nil {
		return err
	}
	run := b.recordTime("A chart with one fault: `run`", samples[0])
	fix := b.recordTime("The same: `fix`", samples[1])
	b.compare("`fix` ÷ `run`, on a chart with one fault", fix/run, 3, "")
	return nil
}

// allProbes compares a run with every probe to the default run.
func (b *bench) allProbes(ctx context.Context) error {
	samples, err := b.measureInTurn(ctx, b.runOnEmbedded(databaseChart), b.runOnEmbedded(databaseChart, "--probes", "all"))
	if err != nil {
		return err
	}
	byDefault := b.recordTime("The default run", samples[0])
	withAll := b.recordTimeAndMemory("`--probes all`", samples[1])
	b.compare("`--probes all` ÷ the default run", withAll/byDefault, 3, "")
	return nil
}

// sidecarContainer continues the list of containers with which hookTemplate ends.
const sidecarContainer = `        - name: relay
          image: localhost/lifecycle-toolbox:1
          command: [bash, -c, "trap 'exit 0' TERM; sleep infinity & wait"]
`

// endlessSidecar measures how soon lifecycle gives up on a hook that has a container which never exits.
func (b *bench) endlessSidecar(ctx context.Context) error {
	hook, err := os.ReadFile(filepath.Join(databaseChart, hookTemplate))
	if err != nil {
		return err
	}
	withSidecar, err := b.copyDatabaseChart("sidecar", map[string]string{
		hookTemplate:    string(hook) + sidecarContainer,
		"scenario.yaml": "{chart: ., expect: [{check: hook-failed, code: sidecar}, {check: uninstall-failed}]}",
	})
	if err != nil {
		return err
	}
	samples, err := b.measureInTurn(ctx, b.runOnEmbedded(databaseChart), b.runOnEmbedded(withSidecar))
	if err != nil {
		return err
	}
	without := b.recordTime("A hook", samples[0])
	with := b.recordTime("The same with a sidecar that never ends", samples[1])
	b.compare("A hook whose sidecar never ends ÷ the same without it", with/without, 4, "")
	return nil
}
