package run

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The actors that the harness makes requests as, besides each release's installer.
var (
	asHarness = record.Actor{Party: record.PartyHarness, User: record.UserHarness}
	asUser    = record.Actor{Party: record.PartyUser, User: record.UserInstaller}
)

// session is one lifecycle's access to its cluster: what the recorder sees, and the harness's own clients.
type session struct {
	*observe.Session
	cluster *testCluster
	typed   kubernetes.Interface
	dynamic dynamic.Interface
	log     *phaseLog
	guard   *guard.Guard
	// ledger is the file that notes what it makes on an existing cluster, or "".
	ledger string
	// diskFull is set once a log and the node agree on it.
	diskFull atomic.Bool
}

func beginSession(ctx context.Context, c *testCluster, scope observe.Scope, log *phaseLog) (*session, error) {
	begun, err := c.observer.Begin(ctx, scope, log.secrets)
	if err != nil {
		return nil, err
	}
	s, err := newSession(c, begun, log)
	if err != nil || c.disposable() {
		return s, err
	}
	s.ledger = filepath.Join(c.dir.Path, newSuffix()+ledgerSuffix)
	if err := s.KeepLedger(s.ledger); err != nil {
		s.End()
		return nil, err
	}
	return s, nil
}

func newSession(c *testCluster, begun *observe.Session, log *phaseLog) (s *session, err error) {
	s = &session{Session: begun, cluster: c, log: log}
	config := s.Config(asHarness)
	if s.typed, err = kubernetes.NewForConfig(config); err == nil {
		s.dynamic, err = dynamic.NewForConfig(config)
	}
	if err != nil {
		s.End()
		return nil, err
	}
	s.guard = &guard.Guard{Cluster: c, Observer: c.observer, Session: begun, Client: s.dynamic, RecordGap: log.addGap}
	return s, nil
}

// await waits for a condition on the session, and reports whether it came in time.
func (s *session) await(ctx context.Context, limit time.Duration, condition func(*observe.View) bool) bool {
	// Some conditions come true as time passes, with no change to tell.
	const tick, breath = 200 * time.Millisecond, 10 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for ctx.Err() == nil {
		changed, began := s.Changed(), time.Now()
		if condition(s.View()) {
			return true
		}
		// A large release changes all the time, and each new view of it costs more.
		pause := time.After(breath + 4*time.Since(began))
		select {
		case <-changed:
		case <-time.After(tick):
		case <-ctx.Done():
		}
		select {
		case <-pause:
		case <-ctx.Done():
		}
	}
	return false
}

// drainLogs reads the logs so far, and checks a claim in them that the disk is
// full. That cannot wait until the end: deleting the pod may free the space.
func (s *session) drainLogs(ctx context.Context) error {
	err := s.DrainLogs(ctx)
	if !s.diskFull.Load() && s.LoggedNoSpace() && s.cluster.DiskFull(ctx) {
		s.diskFull.Store(true)
	}
	return err
}

// background runs a task until the returned function is called, which waits for its end.
func background(ctx context.Context, task func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { task(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// editFinalizers changes the finalizers of an object, unless it is gone.
func (s *session) editFinalizers(ctx context.Context, o *observe.Object, edit func([]string) []string) error {
	client := s.dynamic.Resource(o.Resource.GVR()).Namespace(o.Namespace)
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := client.Get(ctx, o.Name, metav1.GetOptions{})
		if err != nil || string(current.GetUID()) != o.UID {
			return err
		}
		var patch struct {
			Metadata struct {
				ResourceVersion string   `json:"resourceVersion"`
				Finalizers      []string `json:"finalizers"`
			} `json:"metadata"`
		}
		patch.Metadata.ResourceVersion, patch.Metadata.Finalizers = current.GetResourceVersion(), edit(current.GetFinalizers())
		body, err := json.Marshal(patch)
		if err != nil {
			return err
		}
		_, err = client.Patch(ctx, o.Name, types.MergePatchType, body, metav1.PatchOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

const (
	// controlPlanePatience bounds a wait for what the control plane is sure to do.
	controlPlanePatience = 100 * time.Second
	pollInterval         = 50 * time.Millisecond
	forever              = time.Duration(math.MaxInt64)
)

// awaitCollector waits until the garbage collector knows each new custom resource that owns or is
// owned, or for a deletion in the foreground each one. Before that it would leave their children behind.
func (s *session) awaitCollector(ctx context.Context, foreground bool) {
	var unknown *observe.Resource
	tell, hastened := s.log.teller(), false
	known := s.await(ctx, controlPlanePatience, func(v *observe.View) bool {
		if unknown = s.uncollected(v, foreground); unknown == nil {
			return true
		}
		tell("the garbage collector to learn of " + unknown.GroupResource().String())
		if !hastened {
			hastened = true
			s.log.debugf("hastening the garbage collector: %v", s.cluster.RefreshGarbageCollector(ctx))
		}
		return false
	})
	if !known && ctx.Err() == nil {
		s.log.block(record.Ref{}, "the garbage collector did not learn of %s in %s", unknown.GroupResource(), controlPlanePatience)
	}
}

func (s *session) uncollected(v *observe.View, all bool) *observe.Resource {
	for _, o := range v.Objects {
		if !o.FromLifecycle() || !o.Survived() {
			continue
		}
		var related []*observe.Resource
		for _, uid := range o.Owners() {
			if owner := v.ByUID(string(uid)); owner != nil {
				related = append(related, o.Resource, owner.Resource)
			}
		}
		if all && o.Party == record.PartyRelease {
			related = append(related, o.Resource)
		}
		if i := slices.IndexFunc(related, func(r *observe.Resource) bool { return !s.cluster.observer.KnownToGarbageCollector(r) }); i >= 0 {
			return related[i]
		}
	}
	return nil
}

// settle waits until nothing more is going to go.
func (s *session) settle(ctx context.Context) error {
	began := time.Now()
	nudged, tell := map[string]time.Time{}, s.log.teller()
	var slow []*observe.Object
	settled := func(v *observe.View) bool {
		rest := stall.Pending(v)
		idle := min(v.Now.Sub(rest.Progress), v.Now.Sub(began))
		slow = nil
		pending := rest.All()
		if len(pending) == 0 {
			// An operator that is still there may be about to clean up after the release.
			unrest := stall.Unrest(v, began)
			tell(unrest)
			return unrest == "" || idle > stall.Stuck
		}
		tell(pending[0].String() + " to go")
		switch {
		case len(rest.Held) > 0 && len(rest.Leaving) == 0:
			return idle > stall.Stuck
		case idle > controlPlanePatience:
			slow = slices.Concat(rest.Leaving, rest.Enclosing)
			return true
		}
		s.nudgeCRDs(ctx, v, rest.Enclosing, nudged)
		return false
	}
	// A view that looks settled counts only if it still does once the watches have caught up.
	for {
		if err := s.Sync(ctx); err != nil {
			return err
		}
		if settled(s.View()) {
			break
		}
		s.await(ctx, forever, settled)
	}
	if len(slow) > 0 {
		s.log.block(slow[0].Ref, "the control plane had not removed %s after %s", slow[0], controlPlanePatience)
	}
	return nil
}

// nudgeCRDs touches the deleted CRDs that stand still. The API server drops a
// CRD's cleanup when one of its status updates meets a conflict, and picks it up
// again only at the next change or after five minutes.
func (s *session) nudgeCRDs(ctx context.Context, v *observe.View, terminating []*observe.Object, nudged map[string]time.Time) {
	const still = time.Second
	for _, o := range terminating {
		if o.Is(kube.CRD) && o.Terminating() && v.Now.Sub(o.Changed) > still && v.Now.Sub(nudged[o.UID]) > still {
			nudged[o.UID] = v.Now
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"lifecycle.test/nudge":"%d"}}}`, v.Now.UnixNano())
			_, err := s.dynamic.Resource(o.Resource.GVR()).Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			s.log.debugf("nudged %s: %v", o, err)
		}
	}
}
