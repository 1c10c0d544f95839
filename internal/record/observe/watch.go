package observe

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// watcher keeps the living objects of one resource.
type watcher struct {
	*Resource
	// version is the one to ask for, which an upgraded CRD may change.
	version string
	alive   map[types.UID]*life
	// streams holds its watch of all namespaces under "". Where that is
	// forbidden, sessions add one for each of their own.
	streams map[string]*stream
}

// stream is a list and the watch that continues it.
type stream struct {
	stop context.CancelFunc
	// tried is set once the first attempt has begun to watch, or failed.
	tried bool
	// trouble is why it isn't working now.
	trouble error
	since   time.Time
	// reached is the resource version of the last change that it took in.
	reached string
}

const (
	retryInterval = 200 * time.Millisecond
	// outage is how long the API server may be away before the recorder gives up.
	outage = 10 * time.Second
)

func (o *Observer) watch(r *Resource) {
	if o.watchers[r.GroupResource()] == nil {
		w := &watcher{Resource: r, version: r.Version, alive: map[types.UID]*life{}, streams: map[string]*stream{}}
		o.watchers[r.GroupResource()] = w
		o.open(w, "")
	}
}

// unwatch ends a watcher whose resource is no longer served.
func (o *Observer) unwatch(name schema.GroupResource) {
	w := o.watchers[name]
	if w == nil {
		return
	}
	for _, s := range w.streams {
		s.stop()
	}
	for _, l := range w.alive {
		o.see(w, l.object, true, false)
	}
	delete(o.watchers, name)
}

func (o *Observer) open(w *watcher, namespace string) {
	ctx, cancel := context.WithCancel(o.ctx)
	s := &stream{stop: cancel}
	w.streams[namespace] = s
	o.running.Go(func() {
		defer cancel()
		for from := ""; ; {
			var err error
			if from, err = o.listAndWatch(ctx, w, namespace, from); ctx.Err() != nil || !o.carryOn(w, s, err) {
				return
			}
			select {
			case <-time.After(retryInterval):
			case <-ctx.Done():
			}
		}
	})
}

// carryOn notes how a watch fares, and reports whether to try again.
func (o *Observer) carryOn(w *watcher, s *stream, err error) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s.trouble == nil {
		s.since = time.Now()
	}
	s.tried, s.trouble = true, err
	o.changed.fire()
	if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
		return false
	}
	if err != nil && w.GroupResource() == pods && time.Since(s.since) > outage {
		o.cancel(fmt.Errorf("the API server stopped answering: %w", err))
	}
	return true
}

// listAndWatch watches from a resource version, or from a fresh list, and
// returns the version to resume from.
func (o *Observer) listAndWatch(ctx context.Context, w *watcher, namespace, from string) (string, error) {
	o.mu.Lock()
	client := o.dynamic.Resource(w.GroupResource().WithVersion(w.version)).Namespace(namespace)
	s := w.streams[namespace]
	o.mu.Unlock()
	if from == "" {
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return "", err
		}
		o.replace(ctx, w, namespace, list)
		from = list.GetResourceVersion()
	} else if _, err := client.List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return from, err // client-go would report a dead server as a watch that ends at once
	}
	changes, err := client.Watch(ctx, metav1.ListOptions{ResourceVersion: from, AllowWatchBookmarks: true})
	if err != nil {
		return o.afterError(w, from, err)
	}
	defer changes.Stop()
	o.carryOn(w, s, nil)
	for change := range changes.ResultChan() {
		object, ok := change.Object.(*unstructured.Unstructured)
		if !ok || change.Type == watch.Error {
			return o.afterError(w, from, apierrors.FromObject(change.Object))
		}
		from = object.GetResourceVersion()
		if change.Type != watch.Bookmark {
			o.mu.Lock()
			if ctx.Err() == nil {
				s.reached = from
				o.see(w, trim(object), change.Type == watch.Deleted, false)
			}
			o.mu.Unlock()
		}
	}
	return from, nil
}

// afterError says where to resume a failed watch.
func (o *Observer) afterError(w *watcher, from string, err error) (string, error) {
	if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
		return from, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for s := range o.sessions {
		s.expired[w.GroupResource()] = true
	}
	return "", nil
}

// replace makes a fresh list the truth about a resource in a namespace.
func (o *Observer) replace(ctx context.Context, w *watcher, namespace string, list *unstructured.UnstructuredList) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	s := w.streams[namespace]
	s.reached = list.GetResourceVersion()
	listed := map[types.UID]bool{}
	for i := range list.Items {
		listed[list.Items[i].GetUID()] = true
		o.see(w, trim(&list.Items[i]), false, !s.tried && w.CRDCreated.IsZero())
	}
	for uid, l := range w.alive {
		if !listed[uid] && (namespace == "" || l.object.GetNamespace() == namespace) {
			o.see(w, l.object, true, false)
		}
	}
}

// see takes in a state of an object. A baseline object is older than its watch.
func (o *Observer) see(w *watcher, object *unstructured.Unstructured, gone, baseline bool) {
	now := time.Now()
	l := w.alive[object.GetUID()]
	if l == nil {
		l = &life{resource: w.Resource, seen: now}
		w.alive[object.GetUID()] = l
	}
	l.object, l.changed = object, now
	for _, owner := range object.GetOwnerReferences() {
		l.owners = ordered.Add(l.owners, owner.UID)
	}
	if l.deleting.IsZero() && (gone || object.GetDeletionTimestamp() != nil) {
		l.deleting = now
	}
	if gone {
		l.gone = now
		delete(w.alive, object.GetUID())
	}
	switch w.GroupResource() {
	case crds:
		o.onCRD(l, baseline)
	case apiServices:
		o.onAPIService(l)
	}
	for s := range o.sessions {
		s.see(l, baseline)
	}
	o.changed.fire()
}

func (o *Observer) allListed() bool {
	for _, w := range o.watchers {
		for _, s := range w.streams {
			if !s.tried {
				return false
			}
		}
	}
	return true
}

// streamFor returns the stream that shows a namespace ("" for all).
func (w *watcher) streamFor(namespace string) *stream {
	return cmp.Or(w.streams[namespace], w.streams[""])
}

// troubleIn says why a resource cannot be seen in a namespace ("" for all).
func (w *watcher) troubleIn(namespace string) error { return w.streamFor(namespace).trouble }
