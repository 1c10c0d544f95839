package run

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// standIns makes the CRDs that a lifecycle's cluster lacks. Each is made at the
// last moment, so that it never takes the place of one that a hook or an
// operator creates. Each method says which moment is its own.
type standIns struct {
	session *session
	plan    *Plan

	// mu guards made, which the proxies' goroutines add to.
	mu   sync.Mutex
	made []string
}

// ahead serves the objects that an installer must know the kinds of before
// it creates any, and reports whether that took a new stand-in.
func (s *standIns) ahead(ctx context.Context, set *manifest.Set, installer record.Traits) (bool, error) {
	docs := slices.DeleteFunc(slices.Clone(set.Docs), func(doc manifest.Doc) bool { return doc.Hook != nil && installer.RunsHooks })
	return s.forKinds(ctx, docs, set)
}

// forHooks serves the hooks whose turn it is. It is called when Helm asks
// for discovery, as it does on meeting a kind that it doesn't know.
func (s *standIns) forHooks(ctx context.Context, progress call, set *manifest.Set) error {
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
			if kube.IsAwaitedHook(doc.Unstructured) {
				jobsBefore++
			}
		}
	}
	if len(s.undefined(due, set)) == 0 {
		return nil
	}
	s.session.awaitCalm(ctx) // an operator that has just started may be about to create it
	_, err := s.forKinds(ctx, due, set)
	return err
}

// forRoles serves the resources that a hook's roles name, just before the hook is created.
// With onlyRendered it leaves out the API groups that no object of the scenario is of.
func (s *standIns) forRoles(ctx context.Context, hook *unstructured.Unstructured, set *manifest.Set, onlyRendered bool) error {
	named := standin.CustomResourcesGrantedTo(accountOf(hook), set)
	if onlyRendered {
		named = slices.DeleteFunc(named, func(resource schema.GroupResource) bool { return !s.plan.usesGroup(set, resource.Group) })
	}
	isDeleteHook := kube.HookOf(hook).On("pre-delete", "post-delete")
	if len(named) == 0 || !s.wanted() || !isDeleteHook && standin.MayCreateCRDs(set.Docs) {
		return nil
	}
	if err := s.session.Sync(ctx); err != nil {
		return err
	}
	// A CRD that the chart has, or had, is the chart's business even when it is gone.
	known := map[string]bool{}
	for _, o := range s.session.View().Objects {
		known[o.Name] = known[o.Name] || o.Is(kube.CRD) && (o.FromLifecycle() || o.Survived())
	}
	for _, doc := range set.Docs {
		known[doc.GetName()] = known[doc.GetName()] || kube.ObjectKind(doc.Unstructured) == kube.CRD
	}
	var crds []*standin.CRD
	for _, resource := range named {
		crd := standin.ForResource(resource)
		for _, doc := range s.plan.customObjects(set) {
			if better := standin.ForKind(kube.ObjectKind(doc.Unstructured), s.plan.customObjects(set)); better.Name == crd.Name {
				crd = better
			}
		}
		if !known[crd.Name] {
			known[crd.Name], crds = true, append(crds, crd)
		}
	}
	return s.create(ctx, crds)
}

// customObjects returns the custom resources among a release's objects and those of "afterInstall".
func (p *Plan) customObjects(set *manifest.Set) []manifest.Doc {
	docs := slices.Clone(set.Docs)
	for _, step := range p.steps {
		docs = append(docs, step.Docs...)
	}
	return slices.DeleteFunc(docs, func(doc manifest.Doc) bool { return !kube.IsCustomGroup(doc.GroupVersionKind().Group) })
}

func (p *Plan) usesGroup(set *manifest.Set, group string) bool {
	return slices.ContainsFunc(p.customObjects(set), func(doc manifest.Doc) bool { return doc.GroupVersionKind().Group == group })
}

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

func (s *standIns) wanted() bool {
	return !s.plan.scenario.NoStandInCRDs && s.session.cluster.disposable()
}

// undefined returns the custom kinds among docs that neither the cluster nor set defines.
func (s *standIns) undefined(docs []manifest.Doc, set *manifest.Set) []schema.GroupKind {
	var kinds []schema.GroupKind
	own := s.plan.defined(set)
	for _, doc := range docs {
		kind := kube.ObjectKind(doc.Unstructured)
		if _, defined := own[kind]; s.wanted() && !defined && kube.IsCustomGroup(kind.Group) && !slices.Contains(kinds, kind) && s.session.cluster.observer.Resource(kind) == nil {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (s *standIns) forKinds(ctx context.Context, docs []manifest.Doc, set *manifest.Set) (bool, error) {
	var crds []*standin.CRD
	for _, kind := range s.undefined(docs, set) {
		crds = append(crds, s.plan.standInFor(kind, set.Docs))
	}
	before := len(s.names())
	err := s.create(ctx, crds)
	return len(s.names()) > before, err
}

// defined returns the kinds that a set defines, or any release of the stack: in the wrong order, no stand-in may help.
func (p *Plan) defined(set *manifest.Set) map[schema.GroupKind]bool {
	kinds := standin.DefinedKinds(set.Docs)
	for _, b := range p.judged() {
		if b.objects != nil && len(p.stack) > 0 {
			maps.Copy(kinds, standin.DefinedKinds(b.objects.Docs))
		}
	}
	return kinds
}

// standInFor returns a CRD with the scope that a chart's lookup shows.
func (p *Plan) standInFor(kind schema.GroupKind, docs []manifest.Doc) *standin.CRD {
	crd := standin.ForKind(kind, docs)
	for _, b := range p.judged() {
		if b.Chart != nil && slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return b.LooksUpWithoutNamespace(kind.WithVersion(v.Name))
		}) {
			crd.Spec.Scope = apiextensionsv1.ClusterScoped
		}
	}
	return crd
}

// forTypes serves the types that a chart asks the cluster about, before it is rendered.
func (s *standIns) forTypes(ctx context.Context, asked []schema.GroupVersionKind, set *manifest.Set) error {
	own, served := s.plan.defined(set), s.session.cluster.observer.Resources()
	docs, kinds := slices.Clone(set.Docs), []schema.GroupKind(nil)
	for _, gvk := range asked {
		inGroup := func(kind schema.GroupKind) bool { return kind.Group == gvk.Group }
		if gvk.Kind == "" && !slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(own)), slices.Collect(maps.Keys(served))), inGroup) {
			gvk.Kind = "StandIn"
		}
		if _, defined := own[gvk.GroupKind()]; s.wanted() && !defined && gvk.Kind != "" && kube.IsCustomGroup(gvk.Group) {
			u := &unstructured.Unstructured{}
			u.SetGroupVersionKind(gvk)
			docs, kinds = append(docs, manifest.Doc{Unstructured: u}), ordered.Add(kinds, gvk.GroupKind())
		}
	}
	var crds []*standin.CRD
	for _, kind := range kinds {
		if crd := s.plan.standInFor(kind, docs); served[kind] == nil || slices.Contains(s.names(), crd.Name) {
			crds = append(crds, crd)
		}
	}
	return s.create(ctx, crds)
}

// addVersions has a stand-in that is there serve the versions of another too.
func (s *standIns) addVersions(ctx context.Context, crd *standin.CRD) error {
	client := s.session.dynamic.Resource(crdResource)
	stored, err := client.Get(ctx, crd.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, version := range crd.Spec.Versions {
		if !slices.ContainsFunc(kube.As[standin.CRD](stored).Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version.Name }) {
			version.Storage = false
			value, _ := json.Marshal(version) // it is JSON
			if _, err := client.Patch(ctx, crd.Name, types.JSONPatchType, fmt.Appendf(nil, `[{"op":"add","path":"/spec/versions/-","value":%s}]`, value), metav1.PatchOptions{}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *standIns) names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.made)
}

// create creates CRDs, and waits until clients can find them.
func (s *standIns) create(ctx context.Context, crds []*standin.CRD) error {
	client := s.session.dynamic.Resource(crdResource)
	var made []*standin.CRD
	for _, crd := range crds {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		if err != nil {
			return err
		}
		_, err = client.Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) && slices.Contains(s.names(), crd.Name) {
			if err := s.addVersions(ctx, crd); err != nil {
				return fmt.Errorf("extending a stand-in CRD: %w", err)
			}
			made = append(made, crd)
			continue
		} else if apierrors.IsAlreadyExists(err) || apierrors.IsInvalid(err) { // the real one came first, or none could exist
			continue
		} else if err != nil {
			return fmt.Errorf("creating a stand-in CRD: %w", err)
		}
		made = append(made, crd)
		s.mu.Lock()
		s.made = append(s.made, crd.Name)
		s.mu.Unlock()
	}
	return wait.PollUntilContextTimeout(ctx, pollInterval, controlPlanePatience, true, func(context.Context) (bool, error) {
		made = slices.DeleteFunc(made, s.discoverable)
		return len(made) == 0, nil
	})
}

func (s *standIns) discoverable(crd *standin.CRD) bool {
	kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	if s.session.cluster.observer.Resource(kind) == nil {
		return false
	}
	_, lists, _ := discovery.ServerGroupsAndResources(s.session.typed.Discovery()) // other groups may fail
	return !slices.ContainsFunc(crd.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return !slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
			return list.GroupVersion == kind.Group+"/"+version.Name && slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind.Kind })
		})
	})
}
