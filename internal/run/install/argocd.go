package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	helmkube "helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/releaseutil"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ArgoCD syncs and deletes as Argo CD does an Application. It applies Target.Rendered, which Track has prepared.
type ArgoCD struct {
	// Application is its name, which every object is marked with.
	Application string
	// SkipCRDs leaves out crds/, and NoPrune leaves what a new version drops.
	SkipCRDs, NoPrune bool
	// Options are the Application's syncOptions.
	Options []string

	// last holds each object as it was last applied.
	last map[string][]byte
}

// Track returns a rendering as Argo CD sees it: every object marked as the Application's, and each hook by Argo CD's rules.
func (a *ArgoCD) Track(rendered *manifest.Set, namespace string) *manifest.Set {
	set := *rendered
	set.Docs = nil
	for _, doc := range rendered.Docs {
		if doc.FromCRDs && a.SkipCRDs {
			continue
		}
		if kind := kube.ObjectKind(doc.Unstructured); kind != kube.CRD {
			doc.Unstructured = doc.DeepCopy()
			id := fmt.Sprintf("%s:%s/%s:%s/%s", a.Application, kind.Group, kind.Kind, cmp.Or(doc.GetNamespace(), namespace), doc.GetName())
			_ = unstructured.SetNestedStringMap(doc.Object, labels.Merge(doc.GetAnnotations(), map[string]string{kube.TrackingAnnotation: id}), "metadata", "annotations") // Parse has found its metadata
			doc.Hook = kube.HookOf(doc.Unstructured)
		}
		if !doc.Hook.On(kube.NeverEvent, "test") {
			set.Docs = append(set.Docs, doc)
		}
	}
	return &set
}

// Install implements Installer.
func (a *ArgoCD) Install(ctx context.Context, t Target) (*manifest.Set, error) {
	client, err := newClient(ctx, t)
	if err != nil {
		return nil, err
	}
	s := &syncing{ArgoCD: a, client: client, target: t}
	err = s.sync(ctx)
	policy := "hook-succeeded"
	if err != nil {
		policy = "hook-failed"
		if ctx.Err() == nil {
			err = errors.Join(err, s.phase(ctx, s.hooks(kube.SyncFailEvent)))
		}
	}
	return t.Rendered, errors.Join(err, s.removeHooks(policy))
}

// Upgrade implements Installer. To Argo CD it is one more sync.
func (a *ArgoCD) Upgrade(ctx context.Context, t Target) (*manifest.Set, error) {
	return a.Install(ctx, t)
}

// syncing is one sync or deletion.
type syncing struct {
	*ArgoCD
	client promptClient
	target Target
	// applied is all that it has sent so far, and ran the hooks among that.
	applied helmkube.ResourceList
	ran     []ranHook
}

type ranHook struct {
	*record.Hook
	object helmkube.ResourceList
}

func (s *syncing) hooks(event string) []manifest.Doc {
	off := s.target.Install.NoHooks
	if strings.HasSuffix(event, "-delete") {
		off = s.target.Uninstall.NoHooks
	}
	return slices.DeleteFunc(slices.Clone(s.target.Rendered.Docs), func(doc manifest.Doc) bool { return off || !doc.Hook.On(event) })
}

func (s *syncing) sync(ctx context.Context) error {
	pre, post := s.hooks("pre-install"), s.hooks("post-install")
	main := slices.DeleteFunc(slices.Clone(s.target.Rendered.Docs), func(doc manifest.Doc) bool { return doc.Hook != nil })
	// A Namespace or a CRD comes no later than the first object that needs it.
	for _, doc := range main {
		if slices.ContainsFunc(pre, func(hook manifest.Doc) bool { return s.needs(hook, doc) }) {
			pre = append(pre, doc)
		}
	}
	if err := s.phase(ctx, pre); err != nil {
		return err
	}
	if err := s.prune(ctx); err != nil {
		return err
	}
	if err := s.phase(ctx, append(main, s.hooks(kube.SyncEvent)...)); err != nil {
		return err
	}
	return s.phase(ctx, post)
}

// needs reports whether an object is in a Namespace, or of a CRD.
func (s *syncing) needs(doc, base manifest.Doc) bool {
	switch kind := kube.ObjectKind(doc.Unstructured); kube.ObjectKind(base.Unstructured) {
	case kube.Namespace:
		return kind != kube.Namespace && cmp.Or(doc.GetNamespace(), s.target.Namespace) == base.GetName()
	case kube.CRD:
		return kube.Field(base.Unstructured, "spec", "group") == kind.Group && kube.Field(base.Unstructured, "spec", "names", "kind") == kind.Kind
	}
	return false
}

// inOrder compares kinds by one of Helm's orders, in which those that it does not know come last.
func inOrder(order releaseutil.KindSortOrder, a, b string) int {
	return cmp.Compare(uint(slices.Index(order, a)), uint(slices.Index(order, b)))
}

// phase applies objects wave by wave, each once the one before is healthy.
func (s *syncing) phase(ctx context.Context, docs []manifest.Doc) error {
	waves := map[int][]manifest.Doc{}
	for _, doc := range docs {
		wave := kube.SyncWave(doc.GetAnnotations())
		for _, other := range docs {
			if rank(doc) == 0 && s.needs(other, doc) {
				wave = min(wave, kube.SyncWave(other.GetAnnotations()))
			}
		}
		waves[wave] = append(waves[wave], doc)
	}
	for _, wave := range slices.Sorted(maps.Keys(waves)) {
		slices.SortStableFunc(waves[wave], func(a, b manifest.Doc) int {
			return cmp.Or(inOrder(releaseutil.InstallOrder, a.GetKind(), b.GetKind()), cmp.Compare(a.GetName(), b.GetName()))
		})
		for _, doc := range waves[wave] {
			if doc.Hook != nil && slices.Contains(kube.DeletePolicies(doc.Hook), "before-hook-creation") {
				if err := s.remove(s.built(doc.Unstructured), metav1.DeletePropagationForeground); err != nil {
					return err
				}
			}
		}
		if err := s.applyAll(ctx, waves[wave]); err != nil {
			return err
		}
	}
	return nil
}

// applyAll sends objects with no wait in between, and then waits until all are healthy.
func (s *syncing) applyAll(ctx context.Context, docs []manifest.Doc) error {
	var finite, lasting helmkube.ResourceList
	for _, doc := range docs {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		info, err := s.apply(ctx, doc)
		if apierrors.IsInvalid(err) && s.has(doc.Unstructured, "Force=true") {
			if err = s.remove(s.built(doc.Unstructured), metav1.DeletePropagationForeground); err == nil {
				info, err = s.apply(ctx, doc)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", kube.RefOf(doc.Unstructured), err)
		}
		if s.applied = append(s.applied, info); doc.Hook != nil {
			s.ran = append(s.ran, ranHook{doc.Hook, helmkube.ResourceList{info}})
		}
		switch {
		case doc.Hook == nil && s.target.Install.NoWait:
		case kube.IsAwaitedHook(doc.Unstructured) || kube.ObjectKind(doc.Unstructured) == kube.Job:
			finite = append(finite, info)
		default:
			lasting = append(lasting, info)
		}
	}
	if len(finite) > 0 {
		if err := s.client.WatchUntilReady(finite, s.target.Timeout); err != nil {
			return err
		}
	}
	return s.client.Wait(lasting, s.target.Timeout)
}

// apply applies an object as kubectl does on the client's side, unless an option says otherwise.
func (s *syncing) apply(ctx context.Context, doc manifest.Doc) (*resource.Info, error) {
	options := kube.SplitAnnotation(doc.GetAnnotations()[kube.SyncOptionsAnnotation]) // a CRD has them too, though it has no mark
	if slices.Contains(options, "serversideapply=true") || slices.Contains(options, "replace=true") ||
		slices.Contains(s.Options, "ServerSideApply=true") || slices.Contains(s.Options, "Replace=true") {
		return apply(ctx, s.client, doc, s.applied)
	}
	u := doc.DeepCopy()
	body, err := u.MarshalJSON()
	if err == nil {
		// kubectl keeps a copy in an annotation, which can be too large, and by which a hook's kubectl apply drops our mark.
		u.SetAnnotations(labels.Merge(u.GetAnnotations(), map[string]string{corev1.LastAppliedConfigAnnotation: string(body)}))
		body, err = u.MarshalJSON()
	}
	if err != nil {
		return nil, err
	}
	info, err := build(ctx, s.client, body, s.applied)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(kube.RefOf(u), u.GetNamespace())
	before := s.last[key]
	if s.last == nil {
		s.last = map[string][]byte{}
	}
	if s.last[key] = body; before == nil {
		before = body
	}
	helper := resource.NewHelper(info.Client, info.Mapping)
	if info.Name != "" {
		_, err = helper.Get(info.Namespace, info.Name)
	}
	if info.Name == "" || apierrors.IsNotFound(err) {
		object, err := helper.Create(info.Namespace, true, info.Object)
		if err != nil {
			return nil, err
		}
		return info, info.Refresh(object, true)
	}
	original, err := build(ctx, s.client, before, s.applied)
	if err == nil {
		_, err = s.client.UpdateThreeWayMerge(helmkube.ResourceList{original}, helmkube.ResourceList{info}, false)
	}
	return info, err
}

// has reports whether an object or the Application has a sync option.
func (s *syncing) has(u *unstructured.Unstructured, option string) bool {
	return kube.HasSyncOption(u.GetAnnotations(), option) || slices.Contains(s.Options, option)
}

// built returns an object for the client, or none if it has no name yet or its kind is not served.
func (s *syncing) built(u *unstructured.Unstructured) helmkube.ResourceList {
	body, err := u.MarshalJSON()
	if err != nil || u.GetName() == "" {
		return nil
	}
	list, _ := s.client.Build(bytes.NewReader(body), false) // what cannot be built is not there
	return list
}

// remove deletes objects one straight after the other, and waits until all are gone.
func (s *syncing) remove(objects helmkube.ResourceList, how metav1.DeletionPropagation) error {
	for _, object := range objects {
		if err := deleteOne(object, how); err != nil && !meta.IsNoMatchError(err) {
			return err
		}
	}
	return s.client.WaitForDelete(objects, s.target.Timeout)
}

// removeHooks deletes the hooks that have run and have a delete policy, and does not wait.
func (s *syncing) removeHooks(policy string) (err error) {
	for _, hook := range s.ran {
		if slices.Contains(hook.DeletePolicies, policy) {
			err = errors.Join(err, deleteOne(hook.object[0], metav1.DeletePropagationBackground))
		}
	}
	return err
}

// tracked returns the live objects that are marked as the Application's and have no owner.
func (s *syncing) tracked(ctx context.Context) ([]*unstructured.Unstructured, error) {
	live, err := s.target.Live(ctx)
	return slices.DeleteFunc(live, func(u *unstructured.Unstructured) bool {
		return !strings.HasPrefix(kube.Field(u, "metadata", "annotations", kube.TrackingAnnotation), s.Application+":") || len(u.GetOwnerReferences()) > 0
	}), err
}

// prune deletes what an earlier sync applied and this one does not have.
func (s *syncing) prune(ctx context.Context) error {
	if s.NoPrune {
		return nil
	}
	live, err := s.tracked(ctx)
	if err != nil {
		return err
	}
	var dropped helmkube.ResourceList
	for _, u := range live {
		id := u.GetAnnotations()[kube.TrackingAnnotation]
		copied := !strings.Contains(id, "/"+u.GetKind()+":") || !strings.HasSuffix(id, "/"+u.GetName())
		if !copied && kube.HookOf(u) == nil && !s.has(u, "Prune=false") && !slices.ContainsFunc(s.target.Rendered.Docs, func(doc manifest.Doc) bool {
			return kube.Field(doc.Unstructured, "metadata", "annotations", kube.TrackingAnnotation) == id
		}) {
			dropped = append(dropped, s.built(u)...)
		}
	}
	for _, object := range dropped {
		err = errors.Join(err, deleteOne(object, metav1.DeletePropagationForeground))
	}
	return err
}
