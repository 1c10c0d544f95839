package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// helmReleases does what Flux's helm-controller would with the HelmReleases that a lifecycle's releases make.
type helmReleases struct {
	lifecycle *lifecycle
	working   sync.WaitGroup

	mu sync.Mutex
	// following lasts from the first rendered HelmRelease until the lifecycle ends.
	following context.Context
	cancel    context.CancelFunc
	children  map[string]*child
}

// child is the release of one HelmRelease. Only the goroutine that made it busy changes it.
type child struct {
	object record.Ref
	busy   bool
	// seen sums up what its last try had to go on.
	seen string
	// release is nil until it is installed, and unable says why.
	release *release
	unable  string
	removed bool
}

// followIfAny begins the work once a release has a HelmRelease.
func (h *helmReleases) followIfAny(ctx context.Context, set *manifest.Set) {
	l := h.lifecycle
	for _, doc := range set.Docs {
		if kind := kube.ObjectKind(doc.Unstructured); kind == kube.Application || kind == kube.HelmRelease && !l.cluster.disposable() {
			l.log.addGap(record.Gap{Kind: record.GapNotInstalled, Object: kube.RefOf(doc.Unstructured),
				Message: kube.RefOf(doc.Unstructured).String() + " declares a release, which is not judged here. Name it under \"manifests\" to test it."})
		} else if kind == kube.HelmRelease {
			h.mu.Lock()
			if h.following == nil {
				h.following, h.cancel = context.WithCancel(ctx)
				h.working.Go(func() {
					l.session.await(h.following, forever, func(*observe.View) bool {
						h.advance()
						return false
					})
				})
			}
			h.mu.Unlock()
		}
	}
}

func (h *helmReleases) active() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.following != nil
}

func (h *helmReleases) stop() {
	if h.active() {
		h.cancel()
		h.working.Wait()
	}
}

// await waits until there is nothing more to install or uninstall.
func (h *helmReleases) await(ctx context.Context) {
	if h.active() && h.lifecycle.session.Sync(ctx) == nil { // the recording's own Sync tells
		h.lifecycle.session.await(ctx, forever, func(*observe.View) bool { return h.advance() })
	}
}

// advance starts whatever is due, and reports whether all is at rest.
func (h *helmReleases) advance() (atRest bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	v := h.lifecycle.session.View() // one from before the lock may lack what a child has just done
	// Where Flux itself runs, the work is its own.
	if h.following.Err() != nil || slices.ContainsFunc(v.Objects, func(o *observe.Object) bool {
		return o.Is(kube.Pod) && v.Root(o).Name == "helm-controller" && !o.Simulated()
	}) {
		return true
	}
	atRest = true
	for _, o := range v.Objects {
		if !o.Is(kube.HelmRelease) || o.Party != record.PartyRelease && o.Party != record.PartyRequired {
			continue
		}
		c := cmp.Or(h.children[o.UID], &child{object: o.Ref})
		h.children[o.UID] = c
		var work func(context.Context, *observe.View, *observe.Object, *child)
		switch {
		case c.busy:
		case !o.Survived() || o.Terminating():
			if !c.removed && c.release != nil {
				work = h.uninstall
			}
		case c.seen != inputsOf(v, o, c):
			c.seen, work = inputsOf(v, o, c), h.deploy
		}
		if work != nil {
			c.busy = true
			h.working.Go(func() {
				work(h.following, v, o, c)
				_ = h.lifecycle.session.Sync(h.following) // the recording's own Sync tells
				h.mu.Lock()
				defer h.mu.Unlock()
				c.busy = false
			})
		}
		atRest = atRest && !c.busy
	}
	return atRest
}

// inputsOf changes whenever a HelmRelease is worth another try.
func inputsOf(v *observe.View, o *observe.Object, c *child) string {
	spec, _ := json.Marshal(o.Live.Object["spec"]) // a stand-in's generation counts changes of its status too
	inputs := string(spec)
	if c.release != nil {
		return inputs
	}
	hr := kube.As[helmv2.HelmRelease](o.Live)
	for _, ref := range hr.Spec.ValuesFrom {
		if values := v.Last(record.Ref{Kind: ref.Kind, Namespace: o.Namespace, Name: ref.Name}); values != nil {
			inputs += " " + values.Live.GetResourceVersion()
		}
	}
	return inputs + " " + awaitedBy(v, hr)
}

// awaitedBy returns the name of a HelmRelease that another depends on and that is not ready, or "".
func awaitedBy(v *observe.View, hr *helmv2.HelmRelease) string {
	for _, need := range hr.Spec.DependsOn {
		if o := v.Last(kube.RefTo(kube.HelmRelease, cmp.Or(need.Namespace, hr.Namespace), need.Name)); o == nil || !hasCondition(o.Live, "Ready") {
			return need.Name
		}
	}
	return ""
}

// read returns the bundle of a HelmRelease, or says why there is none.
func (h *helmReleases) read(v *observe.View, o *observe.Object) (*bundle, error) {
	l, hr := h.lifecycle, kube.As[helmv2.HelmRelease](o.Live)
	if hr.Spec.KubeConfig != nil {
		return nil, errors.New("it is for another cluster")
	} else if hr.Spec.Suspend {
		return nil, errors.New("it is suspended")
	}
	finder := gitops.Finder{ValuesFromObjectsOnly: true, TopDir: l.plan.scenario.Dir(), StartDir: l.plan.scenario.Dir()}
	for _, source := range l.plan.scenario.Sources {
		finder.Sources = append(finder.Sources, gitops.Source(source))
	}
	for _, other := range v.Objects {
		if other.Survived() && (other.Is(kube.Secret) || other.Is(kube.ConfigMap) || gitops.IsToolObject(other.Live)) {
			finder.Objects = append(finder.Objects, other.Live)
		}
	}
	var above []string // the folders of the charts that led to it
	maker := o.Release
	for _, r := range slices.Backward(l.releases.all()) {
		// Its source may be yet to come, from the same release.
		for _, doc := range r.rendered().Docs {
			if gitops.IsToolObject(doc.Unstructured) {
				finder.Objects = append(finder.Objects, doc.Unstructured)
			}
		}
		if r.key() != maker {
			continue
		}
		if above = append(above, r.dir); len(above) == 1 {
			finder.StartDir = cmp.Or(r.dir, finder.StartDir)
		}
		if declaration := v.Last(r.declaredBy); declaration != nil {
			maker = declaration.Release
		}
	}
	declared, err := gitops.FromHelmRelease(o.Live, finder)
	if err != nil {
		return nil, err
	} else if slices.Contains(above, declared.Chart.Ref) {
		return nil, errors.New("the only chart of that name is the one that made it")
	} else if name := awaitedBy(v, hr); name != "" {
		return nil, fmt.Errorf("it depends on HelmRelease/%s, which is not ready", name)
	}
	return l.plan.readBundle(scenario.Package{
		Chart: scenario.Chart(declared.Chart), Release: declared.Name, Namespace: declared.Namespace, Values: declared.Values,
		Declared: &scenario.Declaration{
			Installer: catalog.Flux, Object: declared.Object, Install: scenario.Install{NoWait: declared.NoWait, NoHooks: declared.NoInstallHooks},
			Uninstall: scenario.Uninstall{Wait: declared.WaitForDelete, NoHooks: declared.NoDeleteHooks, Cascade: declared.Cascade, KeepHistory: declared.KeepHistory},
		},
	}, l.plan.main.kubernetes, false)
}

// deploy installs or upgrades, and has the HelmRelease say how that went.
func (h *helmReleases) deploy(ctx context.Context, v *observe.View, o *observe.Object, c *child) {
	l, phase := h.lifecycle, record.PhaseUpgrade
	b, err := h.read(v, o)
	r := c.release
	if err == nil && r != nil {
		err = r.render(ctx, b)
	} else if err == nil {
		phase = record.PhaseInstall
		if r, err = l.openRelease(ctx, b, o.Party, b.Release.Release, b.Namespace); err == nil {
			err = l.session.editFinalizers(ctx, o, func(names []string) []string { return ordered.Add(names, observe.Finalizer) })
		}
	}
	if err != nil {
		c.unable = err.Error()
		return
	}
	action := r.installer.Upgrade
	if c.unable = ""; c.release == nil {
		c.release, r.declaredBy, action = r, o.Ref, r.installer.Install
		c.seen = inputsOf(v, o, c)
		l.releases.add(releaseID(o.UID), r)
	}
	if o.Party == record.PartyRelease {
		r.deployPhase(ctx, r.phase(phase), action, nil)
	} else if err := r.deploy(ctx, &record.Phase{Name: phase}, action); err != nil {
		c.unable = err.Error()
	} else {
		r.deployed = true
	}
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: helmv2.InstallFailedReason, LastTransitionTime: metav1.Now()}
	if r.deployed {
		ready.Status, ready.Reason = metav1.ConditionTrue, helmv2.InstallSucceededReason
	}
	status := helmv2.HelmReleaseStatus{Conditions: []metav1.Condition{ready}}
	l.log.debugf("setting the status of %s: %v", o, setStatus(ctx, l.session.dynamic.Resource(o.Resource.GVR()).Namespace(o.Namespace), o.Name, status))
}

// uninstall lets the HelmRelease go even after a failure, which Flux would try again without end.
func (h *helmReleases) uninstall(ctx context.Context, _ *observe.View, o *observe.Object, c *child) {
	l, r := h.lifecycle, c.release
	remove := func(p *record.Phase) error {
		if kube.As[helmv2.HelmRelease](o.Live).Spec.Suspend {
			return nil // Flux then leaves all
		}
		return r.remove(ctx, p)
	}
	if c.removed = true; o.Party == record.PartyRelease {
		l.log.phase(r.phase(record.PhaseUninstall), remove)
	} else {
		l.log.debugf("uninstalling %s: %v", o, remove(&record.Phase{}))
	}
	l.log.debugf("letting %s go: %v", o, l.session.editFinalizers(ctx, o, withoutOurs))
}

// gaps names the HelmReleases that were not installed, and why.
func (h *helmReleases) gaps() (all []record.Gap) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.children {
		if !c.busy && c.unable != "" {
			all = append(all, record.Gap{Kind: record.GapNotInstalled, Object: c.object, Message: fmt.Sprintf("%s was not installed: %s.", c.object, strings.TrimSuffix(c.unable, "."))})
		}
	}
	slices.SortFunc(all, func(a, b record.Gap) int { return kube.CompareRefs(a.Object, b.Object) })
	return all
}
