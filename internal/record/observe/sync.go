package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Sync returns once the session has seen all that happened before the call.
// Watches and the audit log lag behind the cluster, each by its own amount.
func (s *Session) Sync(ctx context.Context) error {
	o := s.observer
	if o.audited {
		if _, _, err := o.mark(ctx); err != nil {
			return err
		}
	}
	o.mu.Lock()
	written := s.written
	s.written = map[schema.GroupResource]bool{}
	o.mu.Unlock()

	// CRDs go first, since they start watchers.
	if written[crds] || !o.audited {
		if err := s.catchUp(ctx, crds); err != nil {
			return err
		}
	}
	if err := o.until(ctx, &o.changed, o.allListed); err != nil {
		return err
	}
	o.mu.Lock()
	if !o.audited {
		for name := range o.watchers {
			written[name] = true
		}
	}
	o.mu.Unlock()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for name := range written {
		group.Go(func() error { return s.catchUp(ctx, name) })
	}
	return group.Wait()
}

// catchUp waits until a resource's watch has come as far as a fresh list.
func (s *Session) catchUp(ctx context.Context, name schema.GroupResource) error {
	o := s.observer
	o.mu.Lock()
	w := o.watchers[name]
	var scopes []string
	switch {
	case w == nil:
	case w.Namespaced && (!s.scope.Everything || !o.audited):
		scopes = slices.DeleteFunc(slices.Clone(s.scope.Namespaces), func(n string) bool { return w.troubleIn(n) != nil })
	case w.troubleIn("") == nil:
		scopes = []string{""}
	}
	o.mu.Unlock()
	for _, namespace := range scopes {
		if err := s.catchUpIn(ctx, w, namespace); err != nil {
			return fmt.Errorf("listing %s: %w", name, err)
		}
	}
	return nil
}

func (s *Session) catchUpIn(ctx context.Context, w *watcher, namespace string) error {
	o := s.observer
	// Whatever is known now was there before the list, or is gone from it.
	o.mu.Lock()
	gvr := w.GroupResource().WithVersion(w.version)
	known := map[types.UID]*life{}
	for uid, l := range w.alive {
		if namespace == "" || l.object.GetNamespace() == namespace {
			known[uid] = l
		}
	}
	o.mu.Unlock()

	list, err := o.metadata.Resource(gvr).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsServiceUnavailable(err) {
		return nil // its CRD has just gone, or its aggregated server, which the watcher will tell
	}
	if err != nil {
		return err
	}
	listed := list.Items
	for _, item := range listed {
		delete(known, item.UID)
	}
	return o.until(ctx, &o.changed, func() bool {
		maps.DeleteFunc(known, func(_ types.UID, l *life) bool { return !l.gone.IsZero() })
		listed = slices.DeleteFunc(listed, func(item metav1.PartialObjectMetadata) bool {
			return !older(w.streamFor(namespace).reached, item.ResourceVersion)
		})
		return len(known)+len(listed) == 0 || o.watchers[w.GroupResource()] != w || w.troubleIn(namespace) != nil
	})
}

// older compares two versions of one resource. Those of an aggregated API
// server need not be numbers, and then neither is older.
func older(a, b string) bool {
	x, errA := strconv.ParseUint(a, 10, 64)
	y, errB := strconv.ParseUint(b, 10, 64)
	return errA == nil && errB == nil && x < y
}
