package samples

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/sample"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/provoke/plant"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// maxExamples bounds the examples of one kind that are tried before one is made up.
const maxExamples = 8

// slot is the sample of one kind, from before it is found until it is gone.
type slot struct {
	Kind
	resource *observe.Resource
	// accepted is the example that the API server accepted. Its Object is nil until then.
	accepted sample.Example
	// created is the API server's answer to the last creation.
	created *unstructured.Unstructured
	// refusal is why the last attempt at a creation or a deletion failed.
	refusal error
	// finalizers are those that the operator gave the first sample.
	finalizers []string
}

func (s *slot) uid() string { return string(s.created.GetUID()) }

// createAll creates a sample of each kind, and records a gap for each kind that got none.
func (u *user) createAll(ctx context.Context, kinds []Kind) {
	var names []string
	var waiting []*slot
	for _, kind := range kinds {
		names = append(names, kind.Kind)
		if resource := u.session.Observer.Resource(kind.GroupKind); resource != nil {
			waiting = append(waiting, &slot{Kind: kind, resource: resource})
		} else {
			u.session.Log.AddGap(noSample(kind.Kind, "the cluster did not serve it"))
		}
	}
	u.awaitWatches(ctx, waiting)
	examples, err := u.lifecycle.Plan().Examples(names)
	if err != nil {
		u.session.Log.Unchecked(record.GapNoSample, "The chart's own samples were not used: %v.", err)
	}
	u.began = time.Now()
	waiting = u.fill(waiting, func(s *slot) error { return u.createExample(ctx, s, examples) })
	for _, s := range waiting {
		isGiven := func(e sample.Example) bool { return e.Given && kube.ObjectKind(e.Object) == s.GroupKind }
		if slices.ContainsFunc(examples, isGiven) {
			u.session.Log.Unchecked(record.GapNoSample, "The scenario's sample of a %s was refused: %s.",
				s.Kind.Kind, prose.Clause(s.refusal.Error()))
		}
	}
	others := map[string]string{}
	for _, s := range slices.Concat(waiting, u.slots) {
		others[s.Kind.Kind] = sample.NameFor(s.Kind.Kind)
		if s.created != nil {
			others[s.Kind.Kind] = s.created.GetName()
		}
	}
	for _, s := range u.fill(waiting, func(s *slot) error { return u.createMadeUp(ctx, s, others) }) {
		reason := `no sample was accepted, so give one under the scenario's "samples". The nearest got: `
		u.session.Log.AddGap(noSample(s.Kind.Kind, reason+prose.Clause(s.refusal.Error())))
	}
	for _, s := range u.slots {
		u.note(s, record.FateDeletedFirst, false)
	}
}

// fill calls create for all slots at once, and moves those for which it succeeds to u.slots. A webhook may refuse one sample
// until another exists, so it goes on while that succeeds for any. It returns the slots that are left.
func (u *user) fill(waiting []*slot, create func(*slot) error) []*slot {
	for {
		var running sync.WaitGroup
		for _, s := range waiting {
			running.Go(func() { s.refusal = create(s) })
		}
		running.Wait()
		var left []*slot
		for _, s := range waiting {
			if s.refusal == nil {
				u.slots = append(u.slots, s)
			} else {
				left = append(left, s)
			}
		}
		if len(left) == len(waiting) {
			return left
		}
		waiting = left
	}
}

var errNoExample = errors.New("there is no example")

// createExample creates the first example of a slot's kind that the API server accepts. Otherwise it returns the first refusal.
func (u *user) createExample(ctx context.Context, s *slot, examples []sample.Example) error {
	var first error
	tried := 0
	for _, example := range examples {
		if kube.ObjectKind(example.Object) != s.GroupKind || tried == maxExamples {
			continue
		}
		tried++
		err := u.create(ctx, s, example)
		if err == nil {
			return nil
		}
		u.session.Log.Debugf("the %s of %s was refused: %v", s.Kind.Kind, example.From, err)
		first = cmp.Or(first, err)
	}
	return cmp.Or(first, errNoExample)
}

// createMadeUp creates an object that it makes up from the CRD. others is as in sample.Request.
func (u *user) createMadeUp(ctx context.Context, s *slot, others map[string]string) error {
	crd, err := u.session.Dynamic.Resource(provoke.CRDResource).Get(ctx, s.resource.CRD().Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	request := sample.Request{
		CRD:     kube.As[apiextensionsv1.CustomResourceDefinition](crd),
		Version: s.resource.Version,
		Name:    sample.NameFor(s.Kind.Kind),
		Others:  others,
	}
	// The storage version needs no conversion webhook.
	for _, version := range request.CRD.Spec.Versions {
		if version.Storage && version.Served {
			request.Version = version.Name
		}
	}
	_, err = request.MakeUp(func(object *unstructured.Unstructured) error {
		return u.create(ctx, s, sample.Example{Object: object, From: record.FromSchema})
	})
	return err
}

// webhookStart is the wait for a webhook that does not answer yet.
var webhookStart = wait.Backoff{Steps: 4, Duration: time.Second}

// create creates an example where the controller looks for it.
func (u *user) create(ctx context.Context, s *slot, example sample.Example) error {
	example.Object = asNew(example.Object, s.Kind)
	isUnanswered := func(err error) bool { return apierrors.IsInternalError(err) && !sample.IsRefusal(err) }
	return retry.OnError(webhookStart, isUnanswered, func() error {
		created, err := u.clientFor(s, example.Object).Create(ctx, example.Object, metav1.CreateOptions{})
		if err == nil {
			s.accepted = example
			s.created = created
		}
		return err
	})
}

// asNew returns a copy of an example with only what a user would write, and with the labels that its controller selects.
func asNew(example *unstructured.Unstructured, kind Kind) *unstructured.Unstructured {
	object := example.DeepCopy()
	delete(object.Object, "metadata")
	object.SetName(cmp.Or(example.GetName(), sample.NameFor(kind.Kind)))
	object.SetAnnotations(example.GetAnnotations())
	set := labels.Set(example.GetLabels())
	if selector, err := labels.Parse(kind.selector); err == nil && !selector.Matches(set) {
		set = labels.Merge(set, plant.Labels(selector))
	}
	object.SetLabels(set)
	return object
}

// clientFor returns the user's client for a slot's resource, in the version of an object.
func (u *user) clientFor(s *slot, object *unstructured.Unstructured) dynamic.ResourceInterface {
	resource := u.client.Resource(s.resource.GroupResource().WithVersion(object.GroupVersionKind().Version))
	if !s.resource.Namespaced {
		return resource
	}
	return resource.Namespace(cmp.Or(s.namespace, u.lifecycle.Namespaces().Main))
}

// note tells the recording that a slot's last object is a sample.
func (u *user) note(s *slot, fate record.Fate, notReady bool) {
	body, _ := s.accepted.Object.MarshalJSON() // it has been sent as JSON
	u.session.Log.SetSample(s.uid(), fate, record.Sample{From: s.accepted.From, Body: body, NotReady: notReady})
}

// createAgain creates each sample again that is gone, for the uninstall to meet.
func (u *user) createAgain(ctx context.Context) {
	view := u.session.View()
	var gone, stayed []*slot
	for _, s := range u.slots {
		if exists(view, s.uid()) {
			stayed = append(stayed, s)
		} else {
			gone = append(gone, s)
		}
	}
	u.slots = nil
	since := time.Now()
	for _, s := range u.fill(gone, func(s *slot) error { return u.create(ctx, s, s.accepted) }) {
		message := fmt.Sprintf("The uninstall met no %s, since its sample was refused the second time: %s.",
			s.Kind.Kind, prose.Clause(s.refusal.Error()))
		u.session.Log.AddGap(record.Gap{Kind: record.GapNoSample, Message: message})
	}
	u.awaitSameFinalizers(ctx, since)
	view = u.session.View()
	for _, s := range u.slots {
		u.note(s, record.FateAny, saysNotReady(view.ByUID(s.uid())))
	}
	u.slots = append(u.slots, stayed...)
}

func exists(view *observe.View, uid string) bool {
	o := view.ByUID(uid)
	return o != nil && o.Survived()
}
