package harness

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/manifest"
	"github.com/lifecycle/lifecycle/internal/standin"
)

// A stand-in is made at the last moment, so that it never takes the place of a
// CRD that a hook or an operator creates. There are three such moments.

// standInAhead serves the objects that an installer must know the kinds of before
// it creates any, and reports whether that took a new stand-in.
func (r *release) standInAhead(ctx context.Context) (bool, error) {
	docs := slices.DeleteFunc(slices.Clone(r.target.Rendered.Docs), func(doc manifest.Doc) bool { return doc.Hook != nil && r.isHelm() })
	return r.lifecycle.standInForKinds(ctx, docs, r.target.Rendered)
}

// standInForHooks serves the hooks whose turn it is. It is called when Helm asks
// for discovery, as it does on meeting a kind that it doesn't know.
func (r *release) standInForHooks(ctx context.Context, progress call, set *manifest.Set) error {
	var due []manifest.Doc
	jobsBefore := 0
	for _, when := range []string{"pre-", "post-"} {
		for _, doc := range set.Docs {
			if !doc.Hook.On(when + progress.action) {
				continue
			}
			hasOrdinary := slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool { return doc.Hook == nil && !doc.FromCRDs })
			if jobsBefore <= progress.hooks && (when == "pre-" || progress.wrote || !hasOrdinary) {
				due = append(due, doc)
			}
			if kube.Awaited(doc.Unstructured) {
				jobsBefore++
			}
		}
	}
	if len(r.lifecycle.undefined(due, set)) == 0 {
		return nil
	}
	r.lifecycle.awaitCalm(ctx) // an operator that has just started may be about to create it
	_, err := r.lifecycle.standInForKinds(ctx, due, set)
	return err
}

// standInForRoles serves the resources that a hook's roles name, just before the hook is created.
func (r *release) standInForRoles(ctx context.Context, hook *unstructured.Unstructured, set *manifest.Set) error {
	l := r.lifecycle
	named := standin.NamedFor(accountOf(hook), set.Docs)
	isDeleteHook := kube.HookOf(hook).On("pre-delete", "post-delete")
	if len(named) == 0 || !l.makesStandIns() || !isDeleteHook && standin.MayDefine(set.Docs) {
		return nil
	}
	if err := l.session.Sync(ctx); err != nil {
		return err
	}
	// A CRD that the chart has, or had, is the chart's business even when it is gone.
	known := map[string]bool{}
	for _, o := range l.session.View().Objects {
		known[o.Name] = known[o.Name] || o.Is(kube.CRD) && (o.Ours() || o.Survived())
	}
	for _, doc := range set.Docs {
		known[doc.GetName()] = known[doc.GetName()] || kube.ObjectKind(doc.Unstructured) == kube.CRD
	}
	var crds []*standin.CRD
	for _, resource := range named {
		crd := standin.ForResource(resource)
		for _, doc := range l.plan.customObjects(set) {
			if better := standin.ForKind(kube.ObjectKind(doc.Unstructured), l.plan.customObjects(set)); better.Name == crd.Name {
				crd = better
			}
		}
		if !known[crd.Name] {
			known[crd.Name], crds = true, append(crds, crd)
		}
	}
	return l.createStandIns(ctx, crds)
}

// customObjects returns the custom resources among a release's objects and those of "afterInstall".
func (p *Plan) customObjects(set *manifest.Set) []manifest.Doc {
	docs := slices.Clone(set.Docs)
	for _, step := range p.steps {
		docs = append(docs, step.Docs...)
	}
	return slices.DeleteFunc(docs, func(doc manifest.Doc) bool { return !standin.Custom(doc.GroupVersionKind().Group) })
}

func (l *lifecycle) makesStandIns() bool {
	return !l.plan.scenario.NoStandInCRDs && !l.stage.existing()
}

// undefined returns the custom kinds among docs that neither the cluster nor set defines.
func (l *lifecycle) undefined(docs []manifest.Doc, set *manifest.Set) []schema.GroupKind {
	var kinds []schema.GroupKind
	own := standin.Defined(set.Docs)
	for _, doc := range docs {
		kind := kube.ObjectKind(doc.Unstructured)
		if _, defined := own[kind]; l.makesStandIns() && !defined && standin.Custom(kind.Group) && !slices.Contains(kinds, kind) && l.stage.observer.Resource(kind) == nil {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (l *lifecycle) standInForKinds(ctx context.Context, docs []manifest.Doc, set *manifest.Set) (bool, error) {
	var crds []*standin.CRD
	for _, kind := range l.undefined(docs, set) {
		crds = append(crds, standin.ForKind(kind, set.Docs))
	}
	before := len(l.standInNames())
	err := l.createStandIns(ctx, crds)
	return len(l.standInNames()) > before, err
}

func (l *lifecycle) standInNames() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.standIns)
}

// createStandIns creates CRDs, and waits until clients can find them.
func (l *lifecycle) createStandIns(ctx context.Context, crds []*standin.CRD) error {
	client := l.dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	var made []*standin.CRD
	for _, crd := range crds {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		if err != nil {
			return err
		}
		_, err = client.Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) || apierrors.IsInvalid(err) { // the real one came first, or none could exist
			continue
		} else if err != nil {
			return fmt.Errorf("creating a stand-in CRD: %w", err)
		}
		made = append(made, crd)
		l.mu.Lock()
		l.standIns = append(l.standIns, crd.Name)
		l.mu.Unlock()
	}
	return wait.PollUntilContextTimeout(ctx, pollInterval, controlPlanePatience, true, func(context.Context) (bool, error) {
		made = slices.DeleteFunc(made, l.discoverable)
		return len(made) == 0, nil
	})
}

func (l *lifecycle) discoverable(crd *standin.CRD) bool {
	kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	if l.stage.observer.Resource(kind) == nil {
		return false
	}
	_, lists, _ := discovery.ServerGroupsAndResources(l.typed.Discovery()) // other groups may fail
	return slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
		return list.GroupVersion == kind.Group+"/"+crd.Spec.Versions[0].Name &&
			slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind.Kind })
	})
}
