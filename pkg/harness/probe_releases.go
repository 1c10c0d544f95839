package harness

import (
	"context"
	"errors"
	"strings"

	"github.com/lifecycle/lifecycle/internal/chart"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The probes in this file install the chart more than once.

// secondName returns the name of a second release, within Helm's limit of 53 characters.
func secondName(name string) string { return strings.TrimRight(name[:min(len(name), 51)], "-.") + "-2" }

// installOther installs the chart once more, as one of the recording's neighbours.
// It returns nil where the chart refuses that name or namespace, as it may.
func (l *lifecycle) installOther(ctx context.Context, phase record.PhaseName, name, namespace string) (*release, error) {
	r, err := l.openRelease(ctx, l.plan.main, record.PartyNeighbour, name, namespace)
	if errors.As(err, &chart.RenderError{}) {
		l.unchecked("the chart could not be installed as %s in %s: %v", name, namespace, err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	l.neighbours = append(l.neighbours, r)
	l.phase(record.Phase{Name: phase, Release: name, Namespace: namespace}, func(p *record.Phase) error {
		return l.calmAfter(ctx, r.deploy(ctx, p, r.installer.Install))
	})
	return r, nil
}

func (l *lifecycle) installNeighbours(ctx context.Context) error {
	name := l.main.target.Release.Release
	if _, err := l.installOther(ctx, record.PhaseNeighbour, secondName(name), l.namespace); err != nil {
		return err
	}
	_, err := l.installOther(ctx, record.PhaseNeighbour, name, l.elsewhere)
	return err
}

// reinstall continues the ordinary lifecycle among its leftovers, and adds that to its recording.
func (l *lifecycle) reinstall(ctx context.Context, ordinary *record.Recording) error {
	if impossible(record.ProbeReinstall, ordinary) != "" {
		return nil // runProbes says so
	}
	if uninstall := ordinary.Phase(record.PhaseUninstall); uninstall.Error != "" {
		ordinary.Gaps = append(ordinary.Gaps, record.Gap{Message: "the reinstall probe was not run: the uninstall failed"})
		return nil
	}
	l.probe = record.ProbeReinstall
	name := l.main.target.Release.Release
	again, err := l.installOther(ctx, record.PhaseReinstall, name, l.namespace)
	if err != nil {
		return err
	}
	if again != nil && l.plan.main.Chart != nil {
		if failure := again.remove(ctx, &record.Phase{}); failure != nil {
			l.unchecked("the reinstall probe tried no other name, since the second uninstall failed: %v", failure)
		} else if err := l.settle(ctx); err != nil {
			return err
		} else if _, err := l.installOther(ctx, record.PhaseReinstall, secondName(name), l.namespace); err != nil {
			return err
		}
	}
	r, err := l.record(ctx)
	ordinary.Probes = append(ordinary.Probes, r)
	return err
}
