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

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	retryInterval = 200 * time.Millisecond
	// maxOutage is how long the API server may be unreachable before the recorder gives up.
	maxOutage = 10 * time.Second
)

// watcher keeps the existing objects of one resource up to date.
type watcher struct {
	*Resource
	// requestedVersion is the API version to ask for. It changes if an updated CRD stops serving the first one.
	requestedVersion string
	objects          map[types.UID]*watchedObject
	// streams holds the stream for all namespaces under "". If that one is
	// forbidden, each session adds a stream for each of its own namespaces.
	streams map[string]*stream
}

// stream is a list request and the watch that continues it, retried for as long as the watcher exists.
type stream struct {
	stop context.CancelFunc
	// tried is set once the first attempt has begun to watch, or has failed.
	tried bool
	// err says why the stream is not working now, and failingSince since when.
	err          error
	failingSince time.Time
	// lastResourceVersion is that of the last list or change that the stream delivered.
	lastResourceVersion string
}

// watchedObject is an object as its watch has shown it.
type watchedObject struct {
	resource *Resource
	// object is replaced but never changed, so what it points to can be read without the lock.
	object *unstructured.Unstructured
	// owners are the UIDs of all owners that the object ever had. Orphaning removes them from its ownerReferences.
	owners []types.UID
	// These say when the watch first showed the object, last showed a change, first showed it as deleted, and showed it as
	// removed.
	firstSeen, lastChanged, deletionSeen, goneSeen time.Time
}

func (w *watchedObject) isGone() bool { return !w.goneSeen.IsZero() }

// isIn reports whether the object is in a namespace. "" stands for all of them.
func (w *watchedObject) isIn(namespace string) bool {
	return namespace == "" || w.object.GetNamespace() == namespace
}

func (w *watchedObject) ref() record.Ref {
	return kube.RefTo(w.resource.GroupKind(), w.object.GetNamespace(), w.object.GetName())
}

// streamFor returns the stream that covers a namespace. "" stands for all of them.
func (w *watcher) streamFor(namespace string) *stream {
	return cmp.Or(w.streams[namespace], w.streams[""])
}

// errorIn returns why the resource cannot be watched in a namespace, or nil. "" stands for all of them.
func (w *watcher) errorIn(namespace string) error { return w.streamFor(namespace).err }

// startWatcher begins to watch a resource, unless it is watched already. The caller holds the Observer's lock.
func (o *Observer) startWatcher(r *Resource) {
	if o.watchers[r.GroupResource()] != nil {
		return
	}
	w := &watcher{Resource: r, requestedVersion: r.Version, objects: map[types.UID]*watchedObject{}, streams: map[string]*stream{}}
	o.watchers[r.GroupResource()] = w
	o.startStream(w, "")
}

// stopWatcher ends the watcher of a resource that is no longer served, and counts its objects as gone.
// The caller holds the Observer's lock.
func (o *Observer) stopWatcher(resource schema.GroupResource) {
	w := o.watchers[resource]
	if w == nil {
		return
	}
	for _, s := range w.streams {
		s.stop()
	}
	for _, watched := range w.objects {
		o.handleObject(w, watched.object, objectRemoved)
	}
	delete(o.watchers, resource)
}

func (o *Observer) startStream(w *watcher, namespace string) {
	ctx, cancel := context.WithCancel(o.ctx)
	s := &stream{stop: cancel}
	w.streams[namespace] = s
	o.running.Go(func() {
		defer cancel()
		resumeFrom := ""
		for {
			var err error
			resumeFrom, err = o.listAndWatch(ctx, w, namespace, resumeFrom)
			if ctx.Err() != nil {
				return
			}
			o.setStreamError(w, s, err)
			if isPermanentError(err) {
				return
			}
			select {
			case <-time.After(retryInterval):
			case <-ctx.Done():
			}
		}
	})
}

// isPermanentError reports whether a list or a watch that failed with err would fail again if it were retried.
func isPermanentError(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
}

// setStreamError records whether a stream works. It fails the recorder if pods cannot be watched for too long.
func (o *Observer) setStreamError(w *watcher, s *stream, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s.err == nil {
		s.failingSince = time.Now()
	}
	s.tried = true
	s.err = err
	o.changed.notify()
	if err != nil && !isPermanentError(err) && w.GroupResource() == pods && time.Since(s.failingSince) > maxOutage {
		o.cancel(fmt.Errorf("the API server stopped answering: %w", err))
	}
}

// listAndWatch watches from a resource version until the watch ends. If the version is "", it lists first.
// It returns the version to resume from.
func (o *Observer) listAndWatch(ctx context.Context, w *watcher, namespace, from string) (string, error) {
	o.mu.Lock()
	client := o.dynamic.Resource(w.GroupResource().WithVersion(w.requestedVersion)).Namespace(namespace)
	s := w.streams[namespace]
	o.mu.Unlock()
	if from == "" {
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return "", err
		}
		o.handleList(ctx, w, namespace, list)
		from = list.GetResourceVersion()
	} else if _, err := client.List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return from, err // without this request, client-go would report a dead server as a watch that ends at once
	}
	changes, err := client.Watch(ctx, metav1.ListOptions{ResourceVersion: from, AllowWatchBookmarks: true})
	if err != nil {
		return o.resumePoint(w, from, err)
	}
	defer changes.Stop()
	o.setStreamError(w, s, nil)
	for change := range changes.ResultChan() {
		object, ok := change.Object.(*unstructured.Unstructured)
		if !ok || change.Type == watch.Error {
			return o.resumePoint(w, from, apierrors.FromObject(change.Object))
		}
		from = object.GetResourceVersion()
		if change.Type != watch.Bookmark {
			o.handleChange(ctx, w, s, object, change.Type == watch.Deleted)
		}
	}
	return from, nil
}

// resumePoint returns the resource version from which to resume a failed watch, and passes on the error. If the watch has
// expired, it returns "" and no error, which causes a new list, and each session records that it may have missed a change.
func (o *Observer) resumePoint(w *watcher, from string, err error) (string, error) {
	if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
		return from, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for s := range o.sessions {
		s.expiredWatches[w.GroupResource()] = true
	}
	return "", nil
}

// sighting is the way in which a stream showed an object.
type sighting int

const (
	objectChanged sighting = iota
	objectRemoved
	// objectPreexisting is for an object that existed before its watch began.
	objectPreexisting
)

// handleChange takes in an event of a watch, unless its stream has been stopped.
func (o *Observer) handleChange(ctx context.Context, w *watcher, s *stream, object *unstructured.Unstructured, deleted bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	s.lastResourceVersion = object.GetResourceVersion()
	how := objectChanged
	if deleted {
		how = objectRemoved
	}
	o.handleObject(w, dropBulkyFields(object), how)
}

// handleList replaces a watcher's objects in a namespace with those of a fresh list.
func (o *Observer) handleList(ctx context.Context, w *watcher, namespace string, list *unstructured.UnstructuredList) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	s := w.streams[namespace]
	s.lastResourceVersion = list.GetResourceVersion()
	how := objectChanged
	if !s.tried && w.CRDCreated.IsZero() {
		how = objectPreexisting
	}
	listed := map[types.UID]bool{}
	for i := range list.Items {
		listed[list.Items[i].GetUID()] = true
		o.handleObject(w, dropBulkyFields(&list.Items[i]), how)
	}
	for uid, watched := range w.objects {
		if !listed[uid] && watched.isIn(namespace) {
			o.handleObject(w, watched.object, objectRemoved)
		}
	}
}

// handleObject takes in a state of an object and passes it on to the sessions. The caller holds the Observer's lock.
func (o *Observer) handleObject(w *watcher, object *unstructured.Unstructured, how sighting) {
	now := time.Now()
	watched := w.objects[object.GetUID()]
	if watched == nil {
		watched = &watchedObject{resource: w.Resource, firstSeen: now}
		w.objects[object.GetUID()] = watched
	}
	watched.object = object
	watched.lastChanged = now
	for _, owner := range object.GetOwnerReferences() {
		watched.owners = ordered.Add(watched.owners, owner.UID)
	}
	isDeleted := how == objectRemoved || object.GetDeletionTimestamp() != nil
	if isDeleted && watched.deletionSeen.IsZero() {
		watched.deletionSeen = now
	}
	if how == objectRemoved {
		watched.goneSeen = now
		delete(w.objects, object.GetUID())
	}
	isPreexisting := how == objectPreexisting
	switch w.GroupResource() {
	case crds:
		o.handleCRD(watched, isPreexisting)
	case apiServices:
		o.handleAPIService(watched)
	}
	for s := range o.sessions {
		s.handleObject(watched, isPreexisting)
	}
	o.changed.notify()
}

// allStreamsTried reports whether every stream has either listed its objects or failed to.
func (o *Observer) allStreamsTried() bool {
	for _, w := range o.watchers {
		for _, s := range w.streams {
			if !s.tried {
				return false
			}
		}
	}
	return true
}
