package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// helmController stands in for Flux's helm-controller. It installs, upgrades and uninstalls the releases of the
// HelmReleases that a lifecycle's releases create.
type helmController struct {
	lifecycle *lifecycle
	session   *session.Session
	working   sync.WaitGroup

	mu sync.Mutex
	// ctx is nil until a HelmRelease is rendered, and then lasts until the lifecycle ends.
	ctx    context.Context
	cancel context.CancelFunc
	// states holds the state of each HelmRelease by UID.
	states map[string]*helmReleaseState
}

// helmReleaseState is what has been done for one HelmRelease. While busy is set, a goroutine is installing or uninstalling
// its release, and only that goroutine changes the other fields.
type helmReleaseState struct {
	ref  record.Ref
	busy bool
	// lastInputs is the result of inputsOf at the last attempt.
	lastInputs string
	// release is nil until an install has begun.
	release *release.Release
	// whyNotInstalled is the error of the last attempt, or "".
	whyNotInstalled string
	uninstalled     bool
}

func newHelmController(l *lifecycle) *helmController {
	return &helmController{lifecycle: l, session: l.session, states: map[string]*helmReleaseState{}}
}

// startIfNeeded starts the controller if the rendered objects include a HelmRelease. It records a gap for each Argo CD
// Application, and for each HelmRelease that it may not install.
func (h *helmController) startIfNeeded(ctx context.Context, rendered *manifest.Set) {
	for _, doc := range rendered.Docs {
		ref := kube.RefOf(doc.Unstructured)
		notInstalled := record.Gap{
			Kind:    record.GapNotInstalled,
			Object:  ref,
			Message: ref.String() + ` declares a release, which is not judged here. Name it under "manifests" to test it.`,
		}
		switch kube.KindOf(ref) {
		case kube.Application:
			h.session.Log.AddGap(notInstalled)
		case kube.HelmRelease:
			if h.session.Guard.Permit(guard.DisposableCluster, notInstalled) {
				h.start(ctx)
			}
		}
	}
}

func (h *helmController) start(ctx context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx == nil {
		h.ctx, h.cancel = context.WithCancel(ctx)
		h.working.Go(func() { h.session.Follow(h.ctx, func(*observe.View) { h.reconcile() }) })
	}
}

func (h *helmController) isStarted() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.ctx != nil
}

func (h *helmController) stop() {
	if h.isStarted() {
		h.cancel()
		h.working.Wait()
	}
}

// awaitIdle waits until there is nothing more to install or uninstall.
func (h *helmController) awaitIdle(ctx context.Context) {
	if !h.isStarted() || h.session.Sync(ctx) != nil { // the Sync at the end of the lifecycle reports an error
		return
	}
	h.session.Await(ctx, session.Forever, func(*observe.View) bool { return h.reconcile() })
}

// reconcile starts each install, upgrade or uninstall that is due. It returns true if none is in progress.
func (h *helmController) reconcile() (idle bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	view := h.session.View() // a view from before the lock could lack what a goroutine has just done
	if h.ctx.Err() != nil || realFluxRuns(view) {
		return true
	}
	idle = true
	for _, o := range view.Objects {
		if !o.Is(kube.HelmRelease) || o.Party != record.PartyRelease && o.Party != record.PartyRequired {
			continue
		}
		if h.states[o.UID] == nil {
			h.states[o.UID] = &helmReleaseState{ref: o.Ref}
		}
		state := h.states[o.UID]
		if !state.busy {
			h.startWorkIfDue(view, o, state)
		}
		idle = idle && !state.busy
	}
	return idle
}

func realFluxRuns(view *observe.View) bool {
	return slices.ContainsFunc(view.Objects, func(o *observe.Object) bool {
		return o.Is(kube.Pod) && view.Root(o).Name == "helm-controller" && !o.Simulated()
	})
}

// startWorkIfDue uninstalls the release of a deleted HelmRelease, or deploys that of a changed one. The caller holds the lock.
func (h *helmController) startWorkIfDue(view *observe.View, o *observe.Object, state *helmReleaseState) {
	deleted := !o.Survived() || o.Terminating()
	var work func()
	switch {
	case deleted && state.release != nil && !state.uninstalled:
		work = func() { h.uninstall(h.ctx, o, state) }
	case !deleted && state.lastInputs != inputsOf(view, o, state):
		state.lastInputs = inputsOf(view, o, state)
		work = func() { h.deploy(h.ctx, view, o, state) }
	default:
		return
	}
	state.busy = true
	h.working.Go(func() {
		work()
		_ = h.session.Sync(h.ctx) // the Sync at the end of the lifecycle reports an error
		h.mu.Lock()
		defer h.mu.Unlock()
		state.busy = false
	})
}

// inputsOf returns a text made of a HelmRelease's spec and, until its install has begun, the state of its valuesFrom and
// dependsOn. A change of that text triggers another attempt to deploy.
func inputsOf(view *observe.View, o *observe.Object, state *helmReleaseState) string {
	// metadata.generation cannot be used, because under a stand-in CRD a change of the status increments it too.
	spec, _ := json.Marshal(o.Live.Object["spec"]) // it was decoded from JSON
	inputs := string(spec)
	if state.release != nil {
		return inputs
	}
	hr := kube.As[helmv2.HelmRelease](o.Live)
	for _, ref := range hr.Spec.ValuesFrom {
		if values := view.Last(record.Ref{Kind: ref.Kind, Namespace: o.Namespace, Name: ref.Name}); values != nil {
			inputs += " " + values.Live.GetResourceVersion()
		}
	}
	return inputs + " " + unreadyDependency(view, hr)
}

// unreadyDependency returns the name of a HelmRelease in "dependsOn" that is not ready, or "".
func unreadyDependency(view *observe.View, hr *helmv2.HelmRelease) string {
	for _, dependency := range hr.Spec.DependsOn {
		o := view.Last(kube.RefTo(kube.HelmRelease, cmp.Or(dependency.Namespace, hr.Namespace), dependency.Name))
		if o == nil || !hasCondition(o.Live, "Ready") {
			return dependency.Name
		}
	}
	return ""
}

// deploy installs or upgrades a HelmRelease's release, and sets its Ready condition.
func (h *helmController) deploy(ctx context.Context, view *observe.View, o *observe.Object, state *helmReleaseState) {
	isUpgrade := state.release != nil
	if err := h.openOrRender(ctx, view, o, state); err != nil {
		state.whyNotInstalled = err.Error()
		return
	}
	state.whyNotInstalled = ""
	r := state.release
	phase, action := r.NewPhase(record.PhaseInstall), r.Install
	if isUpgrade {
		phase, action = r.NewPhase(record.PhaseUpgrade), r.Upgrade
	}
	if o.Party == record.PartyRelease {
		r.DeployInPhase(ctx, phase, action)
	} else if err := action(ctx, &phase); err != nil { // a required release has no phases of its own in the recording
		state.whyNotInstalled = err.Error()
	} else {
		r.Deployed = true
	}
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: helmv2.InstallFailedReason}
	if r.Deployed {
		ready = metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: helmv2.InstallSucceededReason}
	}
	ready.LastTransitionTime = metav1.Now()
	status := helmv2.HelmReleaseStatus{Conditions: []metav1.Condition{ready}}
	h.session.Log.Debugf("setting the status of %s: %v", o, session.SetStatus(ctx, h.session.ClientFor(o), o.Name, status))
}

// openOrRender opens a HelmRelease's release for its first install, or renders it again for an upgrade.
func (h *helmController) openOrRender(ctx context.Context, view *observe.View, o *observe.Object, state *helmReleaseState) error {
	b, err := h.readBundle(view, o)
	if err != nil {
		return err
	}
	if state.release != nil {
		return h.lifecycle.render(ctx, state.release, b)
	}
	r, err := h.lifecycle.openUnlisted(ctx, release.Spec{
		ID:         release.ID(o.UID),
		Bundle:     b,
		Party:      o.Party,
		Name:       b.ReleaseName(),
		Namespace:  b.Namespace,
		DeclaredBy: o.Ref,
	})
	if err != nil {
		return err
	}
	if err := h.session.AddFinalizer(ctx, o); err != nil {
		return err
	}
	state.release = r
	state.lastInputs = inputsOf(view, o, state) // from now on, only the spec counts
	h.lifecycle.releases.Add(r)
	return nil
}

// uninstall removes a HelmRelease's release and then its finalizer, even after a failure that Flux would retry without end.
func (h *helmController) uninstall(ctx context.Context, o *observe.Object, state *helmReleaseState) {
	state.uninstalled = true
	uninstall := func(phase *record.Phase) error {
		if kube.As[helmv2.HelmRelease](o.Live).Spec.Suspend {
			return nil // Flux leaves the release of a suspended HelmRelease in place
		}
		return state.release.Uninstall(ctx, phase)
	}
	if o.Party == record.PartyRelease {
		h.session.Log.RunPhase(state.release.NewPhase(record.PhaseUninstall), uninstall)
	} else {
		h.session.Log.Debugf("uninstalling %s: %v", o, uninstall(&record.Phase{}))
	}
	h.session.Log.Debugf("releasing %s: %v", o, h.session.RemoveFinalizer(ctx, o))
}

// gaps names the HelmReleases that were not installed, and says why.
func (h *helmController) gaps() []record.Gap {
	h.mu.Lock()
	defer h.mu.Unlock()
	var gaps []record.Gap
	for _, state := range h.states {
		if !state.busy && state.whyNotInstalled != "" {
			message := fmt.Sprintf("%s was not installed: %s.", state.ref, strings.TrimSuffix(state.whyNotInstalled, "."))
			gaps = append(gaps, record.Gap{Kind: record.GapNotInstalled, Object: state.ref, Message: message})
		}
	}
	slices.SortFunc(gaps, func(a, b record.Gap) int { return kube.CompareRefs(a.Object, b.Object) })
	return gaps
}
