// Package observe records what happens on a cluster. Other packages call it the recorder.
//
// One Observer watches every resource of a cluster and follows its audit log. A Session collects the objects, requests and
// logs that belong to one lifecycle, that is, to one install and uninstall of a scenario. A session offers a View of the
// current moment, for code that waits, and fills in the Recording that is judged.
//
// The harness is this program, in what it does besides installing and uninstalling. A party (record.Party) says on whose
// behalf an object exists or a request was made.
package observe

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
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
	// audited is set if the cluster has an audit log that we can read.
	audited bool
	// fingerprintKey is random and never stored, which makes the fingerprints of Secret values useless outside this run.
	fingerprintKey []byte

	// ctx ends at Close, or when the recorder fails. Its cause then says why.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	// mu guards the fields below, and the contents of every watcher, watchedObject and Session.
	mu       sync.Mutex
	changed  changeNotifier
	watchers map[schema.GroupResource]*watcher
	// undiscovered holds the error for each API version that discovery failed for.
	undiscovered map[schema.GroupVersion]error
	sessions     map[*Session]bool
	// markers holds the arrival time of each marker request that the audit log has shown, by name. See markerNamespace.
	markers map[string]time.Time
	// clockSkew is what must be added to the cluster's times to get ours.
	clockSkew time.Duration
	// garbageCollectorWatches says when the garbage collector last began to watch each resource.
	garbageCollectorWatches map[schema.GroupResource]time.Time
}

// Start begins to record a cluster. It returns once it has listed all that is there.
func Start(ctx context.Context, c cluster.Cluster) (*Observer, error) {
	o := &Observer{
		config:                  c.Config(),
		fingerprintKey:          []byte(rand.Text()),
		watchers:                map[schema.GroupResource]*watcher{},
		undiscovered:            map[schema.GroupVersion]error{},
		sessions:                map[*Session]bool{},
		markers:                 map[string]time.Time{},
		garbageCollectorWatches: map[schema.GroupResource]time.Time{},
	}
	o.config.QPS = -1 // no rate limit
	o.config.WarningHandler = rest.NoWarnings{}
	o.config.UserAgent = "lifecycle-recorder"
	o.ctx, o.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := o.start(ctx, c); err != nil {
		o.Close()
		return nil, fmt.Errorf("starting the recorder: %w", err)
	}
	return o, nil
}

func (o *Observer) start(ctx context.Context, c cluster.Cluster) error {
	if err := o.createClients(); err != nil {
		return err
	}
	auditLog, err := c.Audit(o.ctx)
	if err != nil && !errors.Is(err, cluster.ErrNoAudit) {
		return err
	}
	if err == nil {
		o.audited = true
		o.running.Go(func() { o.followAuditLog(auditLog) })
	}
	if err := o.discover(ctx); err != nil {
		return err
	}
	if err := o.waitUntil(ctx, &o.changed, o.allStreamsTried); err != nil {
		return err
	}
	return o.measureClockSkew(ctx)
}

func (o *Observer) createClients() (err error) {
	watchConfig := rest.CopyConfig(o.config)
	watchConfig.Wrap(func(next http.RoundTripper) http.RoundTripper { return outageDetector{observer: o, next: next} })
	if o.dynamic, err = dynamic.NewForConfig(watchConfig); err != nil {
		return err
	}
	if o.metadata, err = metadata.NewForConfig(o.config); err != nil {
		return err
	}
	o.typed, err = kubernetes.NewForConfig(o.config)
	return err
}

// Close stops the watches and the reading of logs, and waits for them to end.
func (o *Observer) Close() {
	o.cancel(errors.New("the recorder was closed"))
	o.running.Wait()
}

// Audited reports whether the cluster has an audit log.
func (o *Observer) Audited() bool { return o.audited }

// Context returns a context that ends when the recorder fails or is closed. Its cause says why.
func (o *Observer) Context() context.Context { return o.ctx }

// changeNotifier wakes the goroutines that wait for a change. Callers of its methods hold the Observer's lock.
type changeNotifier struct{ channel chan struct{} }

// next returns a channel that is closed at the next change.
func (n *changeNotifier) next() <-chan struct{} {
	if n.channel == nil {
		n.channel = make(chan struct{})
	}
	return n.channel
}

func (n *changeNotifier) notify() {
	if n.channel != nil {
		close(n.channel)
		n.channel = nil
	}
}

// catchUpTimeout bounds the wait for a watch or the audit log to show what the API server has already confirmed.
const catchUpTimeout = time.Minute

// waitUntil waits for a condition, which it tests under the Observer's lock after each change.
func (o *Observer) waitUntil(ctx context.Context, changed *changeNotifier, condition func() bool) error {
	timeout := time.NewTimer(catchUpTimeout)
	defer timeout.Stop()
	for {
		o.mu.Lock()
		done := condition()
		nextChange := changed.next()
		o.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-nextChange:
		case <-timeout.C:
			return fmt.Errorf("the recorder did not catch up with the cluster in %s", catchUpTimeout)
		case <-o.ctx.Done():
			return context.Cause(o.ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
