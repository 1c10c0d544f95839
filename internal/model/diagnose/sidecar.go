package diagnose

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/shell"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Sidecar describes a pod in which one container has succeeded while another still runs and keeps the pod from ending.
type Sidecar struct {
	// Done is a container that has succeeded.
	Done *record.Container
	// LastSuccess is the latest time at which one of the pod's containers succeeded.
	LastSuccess time.Time
	// Running is a container that has not ended.
	Running *record.Container
	// Endless is set if the spec shows that none of the remaining containers will ever end. If it is not set, they may just
	// be slow, and only a timeout can decide.
	Endless bool
}

// FindSidecar returns the sidecar of a pod, or false if the pod has none. attempts are the runs of the pod's
// containers, oldest first. ended reports whether an attempt has ended by itself, rather than by being killed.
func FindSidecar(spec *corev1.PodSpec, attempts []*record.Container, ended func(*record.Container) bool) (Sidecar, bool) {
	latest := map[string]*record.Container{}
	for _, attempt := range attempts {
		latest[attempt.Name] = attempt
	}
	succeeded := func(attempt *record.Container) bool { return ended(attempt) && attempt.ExitCode == 0 }
	var sidecar Sidecar
	for _, attempt := range attempts {
		switch {
		case attempt.Init || latest[attempt.Name] != attempt:
		case !succeeded(attempt):
			sidecar.Running = attempt
		default:
			sidecar.Done = attempt
			if attempt.Finished.After(sidecar.LastSuccess) {
				sidecar.LastSuccess = attempt.Finished
			}
		}
	}
	if sidecar.Done == nil || sidecar.Running == nil {
		return Sidecar{}, false
	}
	sidecar.Endless = !slices.ContainsFunc(spec.Containers, func(container corev1.Container) bool {
		attempt := latest[container.Name]
		return attempt == nil || !succeeded(attempt) && !neverEnds(container)
	})
	return sidecar, true
}

// neverEnds reports whether a container is plainly meant to run until it is killed. Its name and its image are no evidence
// of that: a container that configures a proxy, or whose image is pulled through a registry proxy, may well have "proxy" in
// either and still exit.
func neverEnds(container corev1.Container) bool {
	lifetime := shell.LifetimeOf(slices.Concat(container.Command, container.Args))
	isServer := len(container.Ports) > 0 || container.ReadinessProbe != nil
	return lifetime == shell.Endless || lifetime == shell.LifetimeUnknown && isServer
}
