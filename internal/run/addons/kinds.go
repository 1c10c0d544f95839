package addons

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	// logInterval is how often the logs of controllers are read.
	logInterval = time.Second
	// noticeTime bounds the wait for a controller to notice a new kind. controller-runtime looks every 10 s.
	noticeTime = 20 * time.Second
)

// MissingKinds are the kinds of other operators without which each scenario's controllers do not work. A role gives only the
// plural of such a kind, and does not say whether it is optional, so they are learned from the controllers' logs. A scenario's
// first lifecycle learns them, and its later ones have them from the start. The zero value is ready for concurrent use.
type MissingKinds struct {
	mu         sync.Mutex
	byScenario map[string][]schema.GroupVersionKind
}

func (m *MissingKinds) add(scenario string, kinds []schema.GroupVersionKind) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byScenario == nil {
		m.byScenario = map[string][]schema.GroupVersionKind{}
	}
	m.byScenario[scenario] = ordered.Add(m.byScenario[scenario], kinds...)
}

func (m *MissingKinds) of(scenario string) []schema.GroupVersionKind {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.byScenario[scenario])
}

// kindWatcher gives stand-in CRDs, and namespaces for their objects, to the controllers of one lifecycle that need them.
type kindWatcher struct {
	lifecycle provoke.Lifecycle
	missing   *MissingKinds

	// mu is held while the logs are read, and guards the fields below.
	mu       sync.Mutex
	releases []watchedRelease
	// late are the stand-ins that nobody has waited for yet.
	late []lateStandIn
	// err is the first failure to provide a stand-in.
	err error
}

// watchedRelease is a release whose controllers may ask for kinds.
type watchedRelease struct {
	objects       *manifest.Set
	foreignGroups []string
}

// provideKnown adds a release, and creates the stand-ins for it that earlier lifecycles have learned of.
func (w *kindWatcher) provideKnown(ctx context.Context, r watchedRelease) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.releases = append(w.releases, r)
	known := w.missing.of(w.lifecycle.Plan().Scenario.Name)
	return w.lifecycle.StandInCRDs().ProvideQueriedTypes(ctx, w.stillMissing(known, r), r.objects)
}

// stillMissing returns those of some kinds that the cluster lacks, and that are in one of a release's foreign groups.
func (w *kindWatcher) stillMissing(kinds []schema.GroupVersionKind, r watchedRelease) []schema.GroupVersionKind {
	return slices.DeleteFunc(kinds, func(kind schema.GroupVersionKind) bool {
		return !slices.Contains(r.foreignGroups, kind.Group) || w.lifecycle.Session().Observer.Resource(kind.GroupKind()) != nil
	})
}

// foreignGroups returns the custom API groups in which a release's workloads have permissions, and in which it defines
// nothing. A kind that is missing from a group of its own is the chart's fault.
func foreignGroups(set *manifest.Set) []string {
	var named, defined []string
	for _, doc := range set.Docs {
		if doc.Hook != nil || kube.PodTemplate(doc.Unstructured) == nil {
			continue
		}
		for _, resource := range standin.CustomResourcesGrantedTo(release.ServiceAccountOf(doc.Unstructured), set) {
			named = ordered.Add(named, resource.Group)
		}
	}
	for kind := range standin.DefinedKinds(set.Docs) {
		defined = append(defined, kind.Group)
	}
	return ordered.Without(named, defined)
}

func (w *kindWatcher) watch(ctx context.Context) { wait.UntilWithContext(ctx, w.provide, logInterval) }

// provide makes the stand-ins that controllers have shown they lack.
func (w *kindWatcher) provide(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.releases {
		if w.err == nil && len(r.foreignGroups) > 0 {
			w.err = cmp.Or(w.provideKinds(ctx, r), w.provideNamespaces(ctx))
		}
	}
}

// provideKinds creates the CRDs that a release's controllers ask for in their logs. The caller holds w.mu.
func (w *kindWatcher) provideKinds(ctx context.Context, r watchedRelease) error {
	kinds := w.stillMissing(w.kindsInLogs(ctx, r.objects), r)
	w.missing.add(w.lifecycle.Plan().Scenario.Name, kinds)
	err := w.lifecycle.StandInCRDs().ProvideQueriedTypes(ctx, kinds, r.objects)
	for _, kind := range kinds {
		if resource := w.lifecycle.Session().Observer.Resource(kind.GroupKind()); resource != nil {
			w.late = append(w.late, lateStandIn{name: resource.CRD().String(), isUsedBy: func(request record.Request) bool {
				return request.Group == kind.Group && request.Resource == resource.Resource
			}})
		}
	}
	return err
}

// kindsInLogs returns the kinds that a release's controllers cannot do without.
func (w *kindWatcher) kindsInLogs(ctx context.Context, set *manifest.Set) []schema.GroupVersionKind {
	s := w.lifecycle.Session()
	view := s.View()
	var kinds []schema.GroupVersionKind
	for _, pod := range view.Objects {
		if !isRunningController(pod) || len(standin.CustomResourcesGrantedTo(release.ServiceAccountOf(pod.Live), set)) == 0 {
			continue
		}
		hasCrashed := slices.ContainsFunc(pod.Attempts, func(attempt observe.Attempt) bool { return attempt.ExitCode != 0 })
		for _, container := range kube.As[corev1.Pod](pod.Live).Spec.Containers {
			options := &corev1.PodLogOptions{Container: container.Name, TailLines: new(int64(200))}
			log, _ := s.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx) // It is read again soon.
			kinds = ordered.Add(kinds, logline.NeededKinds(string(log), hasCrashed)...)
		}
	}
	return kinds
}

// isRunningController reports whether an object is a long-running pod that really runs.
func isRunningController(o *observe.Object) bool {
	runs := o.FromLifecycle() && o.Survived() && len(o.Attempts) > 0 && !o.Simulated() && !o.Terminating()
	return runs && kube.Field(o.Live, "spec", "restartPolicy") == string(corev1.RestartPolicyAlways)
}

// AwaitControllers is called after the controllers have been started or given work. It waits until they have noticed the
// stand-ins that came late, and have got going with them.
func (s *StandIns) AwaitControllers(ctx context.Context) {
	waitingFor := s.session.Log.WaitReporter()
	for late := s.kinds.takeLate(ctx); len(late) > 0; late = s.kinds.takeLate(ctx) {
		s.session.Await(ctx, noticeTime, func(view *observe.View) bool {
			waitingFor("a controller to notice the stand-in " + late[0].name)
			return !slices.ContainsFunc(late, func(standIn lateStandIn) bool { return !standIn.isNoticed(view) })
		})
		s.session.WaitForIdle(ctx)
	}
}

func (w *kindWatcher) takeLate(ctx context.Context) []lateStandIn {
	w.provide(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	late := w.late
	w.late = nil
	return late
}

// Err returns why a stand-in could not be provided, or nil. As from Reserve, it may mean that the lifecycle must be run again.
func (s *StandIns) Err() error {
	s.kinds.mu.Lock()
	defer s.kinds.mu.Unlock()
	return s.kinds.err
}
