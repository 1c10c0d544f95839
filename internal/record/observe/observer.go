// Package observe is the recorder. One Observer watches every resource of a
// cluster and follows its audit log. A Session gathers what belongs to one
// lifecycle, and turns it into a View to wait on and a Recording to keep.
package observe

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// Observer records one cluster.
type Observer struct {
	config   *rest.Config
	dynamic  dynamic.Interface
	metadata metadata.Interface
	typed    kubernetes.Interface
	audited  bool
	// key makes the fingerprints of Secret values useless outside this run.
	key []byte

	// ctx ends at Close, or with the cause when the recorder fails.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	// mu guards all below, and the contents of every watcher, life and Session.
	mu       sync.Mutex
	changed  signal
	watchers map[schema.GroupResource]*watcher
	// undiscovered holds the API versions that discovery failed for.
	undiscovered map[schema.GroupVersion]error
	sessions     map[*Session]bool
	markers      map[string]time.Time
	// skew is what must be added to the cluster's times to get ours.
	skew time.Duration
	// collected says when the garbage collector last began to watch a resource.
	collected map[schema.GroupResource]time.Time
}

// life is an object as its watch showed it. The times are when we saw things.
type life struct {
	resource *Resource
	// object is replaced, never changed, so it can be read without the lock.
	object *unstructured.Unstructured
	// owners are all that it ever had: orphaning removes the references.
	owners                        []types.UID
	seen, changed, deleting, gone time.Time
}

// signal wakes those who wait for a change. Its user holds the Observer's lock.
type signal struct{ next chan struct{} }

func (s *signal) wait() <-chan struct{} {
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Start begins to record a cluster, and returns once it has seen what is there.
func Start(ctx context.Context, c cluster.Cluster) (*Observer, error) {
	o := &Observer{
		config: c.Config(), key: []byte(rand.Text()),
		watchers: map[schema.GroupResource]*watcher{}, undiscovered: map[schema.GroupVersion]error{},
		sessions: map[*Session]bool{}, markers: map[string]time.Time{}, collected: map[schema.GroupResource]time.Time{},
	}
	o.config.QPS, o.config.WarningHandler, o.config.UserAgent = -1, rest.NoWarnings{}, "lifecycle-recorder"
	o.ctx, o.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := o.start(ctx, c); err != nil {
		o.Close()
		return nil, fmt.Errorf("starting the recorder: %w", err)
	}
	return o, nil
}

func (o *Observer) start(ctx context.Context, c cluster.Cluster) (err error) {
	watching := rest.CopyConfig(o.config)
	watching.Wrap(func(next http.RoundTripper) http.RoundTripper { return sentinel{o, next} })
	if o.dynamic, err = dynamic.NewForConfig(watching); err != nil {
		return err
	}
	if o.metadata, err = metadata.NewForConfig(o.config); err != nil {
		return err
	}
	if o.typed, err = kubernetes.NewForConfig(o.config); err != nil {
		return err
	}
	switch log, err := c.Audit(o.ctx); {
	case err == nil:
		o.audited = true
		o.running.Go(func() { o.follow(log) })
	case !errors.Is(err, cluster.ErrNoAudit):
		return err
	}
	if err := o.discover(ctx); err != nil {
		return err
	}
	if err := o.until(ctx, &o.changed, o.allListed); err != nil {
		return err
	}
	return o.calibrate(ctx)
}

// Close ends the recording.
func (o *Observer) Close() {
	o.cancel(errors.New("the recorder was closed"))
	o.running.Wait()
}

// Audited reports whether the cluster has an audit log.
func (o *Observer) Audited() bool { return o.audited }

// Context ends when the recorder fails, with the failure as its cause.
func (o *Observer) Context() context.Context { return o.ctx }

// patience bounds the recorder's own waits: for a watch or the audit log to
// show what the API server has already confirmed.
const patience = time.Minute

// until waits for a condition, which it tests under the lock.
func (o *Observer) until(ctx context.Context, changed *signal, condition func() bool) error {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for {
		o.mu.Lock()
		done, next := condition(), changed.wait()
		o.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-next:
		case <-timeout.C:
			return fmt.Errorf("the recorder did not catch up with the cluster in %s", patience)
		case <-o.ctx.Done():
			return context.Cause(o.ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
