package provoke

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// StandInCRDs creates the CRDs that a lifecycle needs and its cluster lacks. A stand-in has no schema and no controller.
// Each is created at the last possible moment, so that it never takes the place of one that a hook or an operator creates.
//
// As a release.TypeProvider it creates the CRDs that rendering needs. StandInCRDsForHookObjects and StandInCRDsForHookRoles
// use it to create those that hooks need.
type StandInCRDs struct {
	lifecycle Lifecycle
	// enabled is unset if the scenario has turned stand-ins off, or the guard refuses them.
	enabled bool

	// mu guards names, which the proxies' goroutines add to.
	mu    sync.Mutex
	names []string
}

// NewStandInCRDs returns the stand-in CRDs of a lifecycle, of which there are none yet.
func NewStandInCRDs(l Lifecycle) *StandInCRDs {
	enabled := !l.Plan().Scenario.NoStandInCRDs && l.Session().Guard.Permit(guard.DisposableCluster)
	return &StandInCRDs{lifecycle: l, enabled: enabled}
}

// Names returns the names of the stand-ins that have been created.
func (s *StandInCRDs) Names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.names)
}

// ProvideQueriedTypes implements release.TypeProvider. A type with no kind stands for an API group and version.
func (s *StandInCRDs) ProvideQueriedTypes(ctx context.Context, queried []schema.GroupVersionKind, known *manifest.Set) error {
	if len(queried) == 0 || !s.enabled {
		return nil
	}
	if err := s.lifecycle.Reserve(ctx, pool.Footprint{Groups: GroupsOf(queried)}); err != nil {
		return err
	}
	defined, served := s.definedKinds(known), s.lifecycle.Session().Observer.Resources()
	presentKinds := slices.AppendSeq(slices.Collect(maps.Keys(defined)), maps.Keys(served))
	docs := slices.Clone(known.Docs)
	var kinds []schema.GroupKind
	for _, gvk := range queried {
		if gvk.Kind == "" && !slices.ContainsFunc(presentKinds, func(kind schema.GroupKind) bool { return kind.Group == gvk.Group }) {
			gvk.Kind = "StandIn" // any kind makes the group appear in discovery
		}
		_, isDefined := defined[gvk.GroupKind()]
		if isDefined || gvk.Kind == "" || !kube.IsCustomGroup(gvk.Group) {
			continue
		}
		// A stand-in gets its versions from the objects of its kind.
		example := &unstructured.Unstructured{}
		example.SetGroupVersionKind(gvk)
		docs = append(docs, manifest.Doc{Unstructured: example})
		kinds = ordered.Add(kinds, gvk.GroupKind())
	}
	var crds []*standin.CRD
	for _, kind := range kinds {
		crd := s.crdFor(kind, docs)
		if served[kind] == nil || slices.Contains(s.Names(), crd.Name) { // an earlier stand-in may lack a version
			crds = append(crds, crd)
		}
	}
	return s.create(ctx, crds)
}

// GroupsOf returns the API groups of some types.
func GroupsOf(gvks []schema.GroupVersionKind) []string {
	var groups []string
	for _, gvk := range gvks {
		groups = ordered.Add(groups, gvk.Group)
	}
	return groups
}

// ProvideRenderedTypes implements release.TypeProvider. It creates stand-ins for the kinds that an installer must know
// before it creates anything. The kinds of hooks are left until later, if the installer runs hooks.
func (s *StandInCRDs) ProvideRenderedTypes(ctx context.Context, r *release.Release) (added bool, err error) {
	set := r.Rendered()
	docs := slices.DeleteFunc(slices.Clone(set.Docs), func(doc manifest.Doc) bool { return doc.Hook != nil && r.Traits.RunsHooks })
	before := len(s.Names())
	err = s.create(ctx, s.missingCRDs(docs, set))
	return len(s.Names()) > before, err
}

// missingCRDs returns a stand-in for each custom kind among docs that neither the cluster nor the release defines.
func (s *StandInCRDs) missingCRDs(docs []manifest.Doc, rendered *manifest.Set) []*standin.CRD {
	if !s.enabled {
		return nil
	}
	defined := s.definedKinds(rendered)
	var kinds []schema.GroupKind
	for _, doc := range docs {
		kind := kube.ObjectKind(doc.Unstructured)
		_, isDefined := defined[kind]
		if !isDefined && kube.IsCustomGroup(kind.Group) && s.lifecycle.Session().Observer.Resource(kind) == nil {
			kinds = ordered.Add(kinds, kind)
		}
	}
	var crds []*standin.CRD
	for _, kind := range kinds {
		crds = append(crds, s.crdFor(kind, rendered.Docs))
	}
	return crds
}

// definedKinds returns the kinds that a release has CRDs for. In a stack it adds those of all releases,
// because a stand-in would hide that they are installed in the wrong order.
func (s *StandInCRDs) definedKinds(rendered *manifest.Set) map[schema.GroupKind]bool {
	kinds := standin.DefinedKinds(rendered.Docs)
	p := s.lifecycle.Plan()
	for _, b := range p.UnderTest() {
		if p.IsStack() && b.Objects != nil {
			maps.Copy(kinds, standin.DefinedKinds(b.Objects.Docs))
		}
	}
	return kinds
}

// crdFor returns a stand-in for a kind. It is cluster-scoped if a chart looks the kind up without a namespace.
func (s *StandInCRDs) crdFor(kind schema.GroupKind, docs []manifest.Doc) *standin.CRD {
	crd := standin.ForKind(kind, docs)
	for _, b := range s.lifecycle.Plan().UnderTest() {
		for _, version := range crd.Spec.Versions {
			if b.Chart != nil && b.LooksUpWithoutNamespace(kind.WithVersion(version.Name)) {
				crd.Spec.Scope = apiextensionsv1.ClusterScoped
			}
		}
	}
	return crd
}

// create creates CRDs, and waits until clients can find them.
func (s *StandInCRDs) create(ctx context.Context, crds []*standin.CRD) error {
	var pending []*standin.CRD
	for _, crd := range crds {
		crd.Spec.Names.ShortNames = shortNamesFor(s.lifecycle, crd)
		applied, err := s.createOrExtend(ctx, crd)
		if err != nil {
			return err
		}
		if applied {
			pending = append(pending, crd)
		}
	}
	const pollInterval = 50 * time.Millisecond
	return wait.PollUntilContextTimeout(ctx, pollInterval, session.ControlPlaneTimeout, true, func(context.Context) (bool, error) {
		pending = slices.DeleteFunc(pending, s.isDiscoverable)
		return len(pending) == 0, nil
	})
}

// createOrExtend creates a stand-in, or adds its versions to an earlier one. It reports whether it did either.
func (s *StandInCRDs) createOrExtend(ctx context.Context, crd *standin.CRD) (bool, error) {
	object, err := kruntime.DefaultUnstructuredConverter.ToUnstructured(crd)
	if err != nil {
		return false, err
	}
	client := s.lifecycle.Session().Dynamic.Resource(CRDResource)
	_, err = client.Create(ctx, &unstructured.Unstructured{Object: object}, metav1.CreateOptions{})
	switch {
	case apierrors.IsAlreadyExists(err) && slices.Contains(s.Names(), crd.Name):
		if err := addVersions(ctx, client, crd); err != nil {
			return false, fmt.Errorf("extending a stand-in CRD: %w", err)
		}
		return true, nil
	case apierrors.IsAlreadyExists(err), apierrors.IsInvalid(err): // the real one came first, or no such CRD could exist
		return false, nil
	case err != nil:
		return false, fmt.Errorf("creating a stand-in CRD: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.names = append(s.names, crd.Name)
	return true, nil
}

// addVersions adds the versions of crd to the CRD of the same name on the cluster.
func addVersions(ctx context.Context, client dynamic.ResourceInterface, crd *standin.CRD) error {
	stored, err := client.Get(ctx, crd.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	served := map[string]bool{}
	for _, version := range kube.As[standin.CRD](stored).Spec.Versions {
		served[version.Name] = true
	}
	for _, version := range crd.Spec.Versions {
		if served[version.Name] {
			continue
		}
		version.Storage = false
		value, err := json.Marshal(version)
		if err != nil {
			return err
		}
		patch := fmt.Appendf(nil, `[{"op":"add","path":"/spec/versions/-","value":%s}]`, value)
		if _, err := client.Patch(ctx, crd.Name, types.JSONPatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// isDiscoverable reports whether the recorder watches a CRD's kind, and discovery lists it in every version.
func (s *StandInCRDs) isDiscoverable(crd *standin.CRD) bool {
	kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	if s.lifecycle.Session().Observer.Resource(kind) == nil {
		return false
	}
	_, lists, _ := discovery.ServerGroupsAndResources(s.lifecycle.Session().Typed.Discovery()) // other groups may fail
	listedIn := map[string]bool{}
	for _, list := range lists {
		hasKind := func(resource metav1.APIResource) bool { return resource.Kind == kind.Kind }
		listedIn[list.GroupVersion] = slices.ContainsFunc(list.APIResources, hasKind)
	}
	for _, version := range crd.Spec.Versions {
		if !listedIn[kind.Group+"/"+version.Name] {
			return false
		}
	}
	return true
}
