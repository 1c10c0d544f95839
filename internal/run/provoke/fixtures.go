package provoke

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/provoke/plant"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// CRDResource is the resource of CustomResourceDefinitions.
var CRDResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// CreateFixture creates a fixture: a made-up object that does nothing, and exists only for a hook to find. It belongs to the
// given party, and mutate sets its labels and fields. CreateFixture returns the object that it sent, or nil and no error if
// the name is taken.
func CreateFixture(
	ctx context.Context, l Lifecycle, party record.Party, ref record.Ref, mutate func(*unstructured.Unstructured),
) (*unstructured.Unstructured, error) {
	s := l.Session()
	resource := s.Observer.Resource(kube.KindOf(ref))
	if resource == nil {
		return nil, errors.New("the cluster does not serve its kind")
	}
	if countsAgainstQuota(l, resource, ref.Namespace) {
		return nil, errors.New("it would use up a ResourceQuota")
	}
	fixture, err := newFixture(ctx, s, resource, ref)
	if err != nil {
		return nil, err
	}
	mutate(fixture)
	asParty, err := s.ClientAs(record.Actor{Party: party, User: record.UserHarness})
	if err != nil {
		return nil, err
	}
	client := asParty.Resource(resource.GVR()).Namespace(ref.Namespace)
	if created, err := createUnlessTaken(ctx, client, fixture); !created {
		return nil, err
	}
	if status, has := fixture.Object["status"]; has && kube.KindOf(ref) != kube.CRD {
		s.Log.Debugf("setting the status of %s: %v", ref, session.SetStatus(ctx, client, fixture.GetName(), status))
	}
	return fixture, nil
}

func newFixture(
	ctx context.Context, s *session.Session, resource *observe.Resource, ref record.Ref,
) (*unstructured.Unstructured, error) {
	var crd *standin.CRD
	if kube.IsCustomGroup(ref.Group) {
		stored, err := s.Dynamic.Resource(CRDResource).Get(ctx, resource.CRD().Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		crd = kube.As[standin.CRD](stored)
	}
	fixture := plant.New(resource.GroupKind().WithVersion(resource.Version), ref.Name, crd)
	if fixture == nil {
		return nil, errors.New("no object of that kind can be made up")
	}
	fixture.SetNamespace(ref.Namespace)
	return fixture, nil
}

func createUnlessTaken(
	ctx context.Context, client dynamic.ResourceInterface, u *unstructured.Unstructured,
) (created bool, err error) {
	if !kube.IsCustomGroup(u.GroupVersionKind().Group) {
		_, err = client.Create(ctx, u, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			return false, nil
		}
		return err == nil, err
	}
	if _, err = client.Get(ctx, u.GetName(), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return false, err
	}
	// While a CRD is new, the API server delays a create by 2 s, but not an apply.
	_, err = client.Apply(ctx, u.GetName(), u, metav1.ApplyOptions{FieldManager: "lifecycle"})
	return err == nil, err
}

// countsAgainstQuota reports whether a ResourceQuota that exists, or that a release is about to create, limits a resource.
func countsAgainstQuota(l Lifecycle, resource *observe.Resource, namespace string) bool {
	limits := func(u *unstructured.Unstructured) bool {
		if kube.ObjectKind(u) != kube.ResourceQuota || cmp.Or(u.GetNamespace(), l.Namespaces().Main) != namespace {
			return false
		}
		return kube.QuotaLimits(kube.As[corev1.ResourceQuota](u), resource.GroupResource())
	}
	if slices.ContainsFunc(l.Session().View().Objects, func(o *observe.Object) bool { return o.Survived() && limits(o.Live) }) {
		return true
	}
	return slices.ContainsFunc(objectsToCome(l), func(doc manifest.Doc) bool { return limits(doc.Unstructured) })
}

// objectsToCome returns the rendered objects of the releases under test, whether or not they are installed yet. It leaves
// out a release whose uninstall has begun to delete its objects.
func objectsToCome(l Lifecycle) []manifest.Doc {
	var docs []manifest.Doc
	if l.Releases().Get(release.Main) == nil { // some releases of the stack are not rendered yet
		for _, b := range l.Plan().UnderTest() {
			if b.Objects != nil {
				docs = append(docs, b.Objects.Docs...)
			}
		}
	}
	for _, r := range l.Releases().UnderTest() {
		progress := r.Progress()
		if progress.Action != "delete" || !progress.PastPreHooks {
			docs = append(docs, r.Rendered().Docs...)
		}
	}
	return docs
}

const (
	// fixturePatience is how long a hook may wait for a fixture, and how long another controller's finalizer may block a
	// fixture's deletion.
	fixturePatience = 2 * time.Second
	// pollsThatMeanWaiting is the least number of equal requests at which a hook counts as waiting for an object.
	pollsThatMeanWaiting = 4
)

// UnblockFixtures deletes each fixture that a hook is waiting for, and removes the finalizers that block a fixture's
// deletion. In production some controller would do that, but a fixture has none. Run it after a release under test is
// opened; it then acts until the script ends.
var UnblockFixtures = Provocation{
	Name:  "release blocked fixtures",
	Needs: guard.AnyCluster,
	Step: func(ctx context.Context, l Lifecycle) error {
		// The background task starts only once: when the first release that may run a hook is opened.
		opened := l.Releases().UnderTest()
		if slices.IndexFunc(opened, mayRunHooks) != len(opened)-1 {
			return nil
		}
		s := l.Session()
		l.Defer(session.Background(ctx, func(ctx context.Context) {
			s.Follow(ctx, func(view *observe.View) { unblockFixtures(ctx, s, view) })
		}))
		return nil
	},
}

func mayRunHooks(r *release.Release) bool {
	return slices.ContainsFunc(r.Rendered().Docs, func(doc manifest.Doc) bool {
		return kube.IsAwaitedHook(doc.Unstructured) || gitops.DeclaresRelease(doc.Unstructured)
	})
}

func unblockFixtures(ctx context.Context, s *session.Session, view *observe.View) {
	reads := readsOfRunningHooks(view)
	for _, o := range view.Objects {
		if !o.IsFixture() || !o.Survived() || o.Parent != "" {
			continue
		}
		var err error
		switch {
		case !o.Terminating():
			if isAwaited(o, reads, view.Now) {
				err = s.ClientFor(o).Delete(ctx, o.Name, metav1.DeleteOptions{})
			}
		case session.HasFinalizer(o):
			if hasLingeredEnough(view, o) {
				err = s.RemoveFinalizer(ctx, o)
			}
		case slices.ContainsFunc(o.Live.GetFinalizers(), stall.IsThirdPartyFinalizer) && view.Now.Sub(o.Deleted.At) > fixturePatience:
			err = s.RemoveFinalizers(ctx, o, stall.IsThirdPartyFinalizer)
		}
		if err != nil {
			s.Log.Debugf("releasing %s: %v", o, err)
		}
	}
}

// readsOfRunningHooks returns the successful gets, lists and watches of the hook pods that are still running.
func readsOfRunningHooks(view *observe.View) []record.Request {
	var reads []record.Request
	for _, r := range view.Requests {
		pod := view.ByUID(r.By.Pod)
		if kube.IsWriteVerb(r.Verb) || r.Code != http.StatusOK || pod == nil {
			continue
		}
		if pod.Survived() && !stall.Ended(pod) && kube.IsAwaitedHook(view.Root(pod).Live) {
			reads = append(reads, r)
		}
	}
	return reads
}

// isAwaited reports whether a hook has been watching or polling an object for longer than fixturePatience.
func isAwaited(o *observe.Object, reads []record.Request, now time.Time) bool {
	type poll struct{ pod, verb, name, selector string }
	times := map[poll][]time.Time{}
	for _, r := range reads {
		if !wouldReturn(r, o) {
			continue
		}
		key := poll{r.By.Pod, r.Verb, r.Name, r.Selector}
		times[key] = append(times[key], r.At)
		watching := r.Verb == "watch" && now.Sub(r.At) > fixturePatience
		polling := len(times[key]) >= pollsThatMeanWaiting && r.At.Sub(times[key][0]) > fixturePatience
		if watching || polling {
			return true
		}
	}
	return false
}

// wouldReturn reports whether the response to a get, list or watch would include an object.
func wouldReturn(r record.Request, o *observe.Object) bool {
	if r.Group != o.Group || r.Resource != o.Resource.Resource {
		return false
	}
	if cmp.Or(r.Name, o.Name) != o.Name || cmp.Or(r.Namespace, o.Namespace) != o.Namespace {
		return false
	}
	selector, err := labels.Parse(r.Selector)
	return err == nil && selector.Matches(labels.Set(o.Live.GetLabels())) && index.MatchesFields(r.Fields, o.Live)
}
