package run

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/provoke/plant"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// furnish gives a hook its bystanders, and what it has looked for in vain, just before it is created.
func (r *release) furnish(ctx context.Context, hook *unstructured.Unstructured, set *manifest.Set, action string) error {
	l := r.lifecycle
	before := l.placed.Load()
	l.plantBystandersFor(ctx, hook, set, r.target.Namespace)
	if l.plantFor(ctx, hook, action); l.placed.Load() == before {
		return nil
	}
	return l.session.Sync(ctx) // the watch of a new CRD could miss the whole life of one
}

// dress gives a made-up object its labels and fields.
type dress func(*unstructured.Unstructured)

var errNoSkeleton = errors.New("no object of that kind can be made up")

// place creates an inert object as a party's. It returns nil, and no error, if the name is taken.
func (l *lifecycle) place(ctx context.Context, party record.Party, ref record.Ref, finish dress) (*unstructured.Unstructured, error) {
	resource := l.cluster.observer.Resource(kube.KindOf(ref))
	if resource == nil {
		return nil, errors.New("the cluster does not serve its kind")
	}
	if l.quotaCounts(resource, ref.Namespace) {
		return nil, errors.New("it would use up a ResourceQuota")
	}
	var crd *standin.CRD
	if kube.IsCustomGroup(ref.Group) {
		stored, err := l.session.dynamic.Resource(crdResource).Get(ctx, resource.CRD().Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		crd = kube.As[standin.CRD](stored)
	}
	u := plant.New(resource.GroupKind().WithVersion(resource.Version), ref.Name, crd)
	if u == nil {
		return nil, errNoSkeleton
	}
	u.SetNamespace(ref.Namespace)
	finish(u)
	all, err := dynamic.NewForConfig(l.session.Config(record.Actor{Party: party, User: record.UserHarness}))
	if err != nil {
		return nil, err
	}
	client := all.Resource(resource.GVR()).Namespace(ref.Namespace)
	var made *unstructured.Unstructured
	if crd == nil {
		made, err = client.Create(ctx, u, metav1.CreateOptions{})
	} else if _, err = client.Get(ctx, u.GetName(), metav1.GetOptions{}); apierrors.IsNotFound(err) {
		// The API server holds a create back for 2 s while its CRD is new, and an apply not.
		made, err = client.Apply(ctx, u.GetName(), u, metav1.ApplyOptions{FieldManager: "lifecycle"})
	}
	if made == nil || err != nil {
		return nil, ignore(err, apierrors.IsAlreadyExists)
	}
	l.placed.Add(1)
	if status, has := u.Object["status"]; has && kube.KindOf(ref) != kube.CRD {
		l.log.debugf("setting the status of %s: %v", ref, setStatus(ctx, client, u.GetName(), status))
	}
	return u, nil
}

func ignore(err error, harmless func(error) bool) error {
	if harmless(err) {
		return nil
	}
	return err
}

// quotaCounts reports whether a quota that is there, or is still to come, counts a resource.
func (l *lifecycle) quotaCounts(resource *observe.Resource, namespace string) bool {
	counts := func(u *unstructured.Unstructured) bool {
		return kube.ObjectKind(u) == kube.ResourceQuota && cmp.Or(u.GetNamespace(), l.namespace) == namespace && kube.QuotaLimits(kube.As[corev1.ResourceQuota](u), resource.GroupResource())
	}
	if slices.ContainsFunc(l.session.View().Objects, func(o *observe.Object) bool { return o.Survived() && o.Is(kube.ResourceQuota) && counts(o.Live) }) {
		return true
	}
	has := func(set *manifest.Set) bool {
		return set != nil && slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool { return counts(doc.Unstructured) })
	}
	opened := l.releases.judged()
	if l.releases.get(underTest) == nil && slices.ContainsFunc(l.plan.judged(), func(b *bundle) bool { return has(b.objects) }) {
		return true
	}
	return slices.ContainsFunc(opened, func(r *release) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		gone := r.call.action == "delete" && r.call.wrote
		return !gone && has(r.target.Rendered)
	})
}

const (
	// inertPatience is how long a hook, or a finalizer, waits for an inert object.
	inertPatience = 2 * time.Second
	// polls is the number of looks that count as waiting.
	polls = 4
)

// tend keeps inert objects from holding a hook up, as nothing real that had an owner would.
func tend(ctx context.Context, l *lifecycle) {
	l.session.await(ctx, forever, func(v *observe.View) bool {
		looks := slices.DeleteFunc(slices.Clone(v.Requests), func(r record.Request) bool {
			pod := v.ByUID(r.By.Pod)
			return kube.IsWriteVerb(r.Verb) || r.Code != http.StatusOK || pod == nil || !pod.Survived() || stall.Ended(pod) || !kube.IsAwaitedHook(v.Root(pod).Live)
		})
		for _, o := range v.Objects {
			var err error
			switch finalizers := o.Live.GetFinalizers(); {
			case !o.IsFixture() || !o.Survived() || o.Parent != "":
			case o.Terminating() && slices.Contains(finalizers, observe.Finalizer):
				if lingered(v, o) {
					err = l.session.editFinalizers(ctx, o, withoutOurs)
				}
			case o.Terminating() && slices.ContainsFunc(finalizers, stall.Foreign) && v.Now.Sub(o.Deleted.At) > inertPatience:
				err = l.session.editFinalizers(ctx, o, func(names []string) []string { return slices.DeleteFunc(names, stall.Foreign) })
			case !o.Terminating() && waitedFor(o, looks, v.Now):
				err = l.session.dynamic.Resource(o.Resource.GVR()).Namespace(o.Namespace).Delete(ctx, o.Name, metav1.DeleteOptions{})
			}
			if err != nil {
				l.log.debugf("letting %s go: %v", o, err)
			}
		}
		return false
	})
}

// waitedFor reports whether a hook has been watching or polling an object.
func waitedFor(o *observe.Object, looks []record.Request, now time.Time) bool {
	seen := map[string][]time.Time{}
	for _, r := range looks {
		if r.Group != o.Group || r.Resource != o.Resource.Resource || cmp.Or(r.Name, o.Name) != o.Name || !finds(r, o) {
			continue
		}
		key := r.By.Pod + r.Verb + r.Name + r.Selector
		seen[key] = append(seen[key], r.At)
		if r.Verb == "watch" && now.Sub(r.At) > inertPatience || len(seen[key]) >= polls && r.At.Sub(seen[key][0]) > inertPatience {
			return true
		}
	}
	return false
}

// finds reports whether an object of a request's resource meets its namespace and selectors.
func finds(r record.Request, o *observe.Object) bool {
	byLabel, err := labels.Parse(r.Selector)
	if err != nil || r.Namespace != "" && r.Namespace != o.Namespace || !byLabel.Matches(labels.Set(o.Live.GetLabels())) {
		return false
	}
	byField, err := fields.ParseSelector(r.Fields)
	if err != nil {
		return false
	}
	has := fields.Set{}
	for _, term := range byField.Requirements() {
		has[term.Field] = kube.Field(o.Live, strings.Split(term.Field, ".")...)
	}
	return byField.Matches(has)
}
