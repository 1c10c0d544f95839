package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// maxParallelLists bounds the list requests that one call of Sync has under way.
const maxParallelLists = 8

// Sync waits until the session has seen all that happened before the call. That is needed because the watches
// and the audit log lag behind the cluster, each by its own amount. Calls may overlap.
func (s *Session) Sync(ctx context.Context) error {
	o := s.observer
	if o.audited {
		if _, _, err := o.waitForAuditLog(ctx); err != nil {
			return err
		}
	}
	o.mu.Lock()
	writes := maps.Clone(s.unsyncedWrites)
	o.mu.Unlock()

	// CRDs come first, since a new one starts a watcher.
	if _, wroteCRD := writes[crds]; wroteCRD || !o.audited {
		if err := s.catchUp(ctx, crds); err != nil {
			return err
		}
	}
	if err := o.waitUntil(ctx, &o.changed, o.allStreamsTried); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelLists)
	for _, resource := range s.resourcesToSync(writes) {
		group.Go(func() error { return s.catchUp(ctx, resource) })
	}
	if err := group.Wait(); err != nil {
		return err
	}

	// The writes are forgotten only now, so that a call that overlaps this one, or follows its failure, waits for them too.
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(s.unsyncedWrites, func(resource schema.GroupResource, last int) bool { return last <= writes[resource] })
	return nil
}

// resourcesToSync returns the resources that were written to. Without an audit log, any resource may have been.
func (s *Session) resourcesToSync(writes map[schema.GroupResource]int) []schema.GroupResource {
	o := s.observer
	if o.audited {
		return slices.Collect(maps.Keys(writes))
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Keys(o.watchers))
}

// catchUp waits until the watch of a resource has shown all that a fresh list shows.
func (s *Session) catchUp(ctx context.Context, resource schema.GroupResource) error {
	o := s.observer
	o.mu.Lock()
	w := o.watchers[resource]
	watchedNamespaces := s.namespacesToList(w)
	o.mu.Unlock()
	for _, namespace := range watchedNamespaces {
		if err := o.catchUpIn(ctx, w, namespace); err != nil {
			return fmt.Errorf("listing %s: %w", resource, err)
		}
	}
	return nil
}

// namespacesToList returns the session's namespaces in which a watcher's watch is working. "" stands for all namespaces.
func (s *Session) namespacesToList(w *watcher) []string {
	if w == nil {
		return nil
	}
	candidates := []string{""}
	if w.Namespaced && !s.recordsWholeCluster() {
		candidates = slices.Clone(s.scope.Namespaces)
	}
	return slices.DeleteFunc(candidates, func(namespace string) bool { return w.errorIn(namespace) != nil })
}

func (o *Observer) catchUpIn(ctx context.Context, w *watcher, namespace string) error {
	// An object that is known before the list and missing from it has been deleted, and the watch has yet to show that.
	o.mu.Lock()
	resource := w.GroupResource().WithVersion(w.requestedVersion)
	deleted := map[types.UID]*watchedObject{}
	for uid, watched := range w.objects {
		if watched.isIn(namespace) {
			deleted[uid] = watched
		}
	}
	o.mu.Unlock()

	list, err := o.metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsServiceUnavailable(err) {
		return nil // its CRD or its aggregated API server has just gone, which the watcher will notice
	}
	if err != nil {
		return err
	}
	unseen := list.Items
	for _, item := range unseen {
		delete(deleted, item.UID)
	}
	return o.waitUntil(ctx, &o.changed, func() bool {
		maps.DeleteFunc(deleted, func(_ types.UID, watched *watchedObject) bool { return watched.isGone() })
		unseen = slices.DeleteFunc(unseen, func(item metav1.PartialObjectMetadata) bool {
			return !isOlder(w.streamFor(namespace).lastResourceVersion, item.ResourceVersion)
		})
		hasStopped := o.watchers[w.GroupResource()] != w || w.errorIn(namespace) != nil
		return len(deleted) == 0 && len(unseen) == 0 || hasStopped
	})
}

// isOlder reports whether resource version a comes before b. It is false if they
// cannot be compared, as those of an aggregated API server may not be numbers.
func isOlder(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}
