// Package cleanup removes what a lifecycle created. The same cleanup serves a normal end, a signal, and
// "lifecycle clean" after a run was killed.
package cleanup

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	// timeLimit bounds a cleanup that nothing interrupts.
	timeLimit = time.Minute
	// finalizerGrace is how long an existing cluster's controllers get to run their finalizers.
	finalizerGrace = 4 * time.Second
)

// Cleanup removes what one lifecycle created.
type Cleanup struct {
	session *session.Session
	// ledger is the file that lists what the lifecycle created on an existing cluster, or "".
	ledger string
	// existing is set on the user's own cluster.
	existing bool
	began    time.Time
	nudger   *session.CRDNudger

	// lastRequest holds when each request was last sent. One that has no effect is sent again after a second.
	lastRequest map[requestKey]time.Time
	// deleted holds the UIDs whose deletion the API server has accepted, which the recorder may not yet have seen.
	deleted sync.Map
	// spared maps the UID of each CRD or Namespace that must stay to the reason.
	spared map[string]string
}

// requestKey identifies a request of the cleanup. The field terminating distinguishes the deletion of an object from the
// later removal of its finalizers.
type requestKey struct {
	uid         string
	terminating bool
}

// New returns the cleanup for a session that has made no request yet.
// On an existing cluster it has the session keep a ledger in the run's folder, from which Resume can clean up.
func New(s *session.Session, runDir string) (*Cleanup, error) {
	if !guard.IsUserOwned(s.Cluster) {
		return newCleanup(s, ""), nil
	}
	ledger := filepath.Join(runDir, rand.String(6)+ledgerSuffix)
	return newCleanup(s, ledger), s.KeepLedger(ledger)
}

func newCleanup(s *session.Session, ledger string) *Cleanup {
	return &Cleanup{
		session:     s,
		ledger:      ledger,
		existing:    guard.IsUserOwned(s.Cluster),
		nudger:      s.NewCRDNudger(),
		lastRequest: map[requestKey]time.Time{},
		spared:      map[string]string{},
	}
}

// Run removes all that the lifecycle created, and ends its session. The ledger stays unless that succeeded.
func (c *Cleanup) Run(ctx context.Context) error {
	err := c.removeUntilClean(ctx)
	c.session.End()
	if err != nil || c.ledger == "" {
		return err
	}
	return os.Remove(c.ledger)
}

func (c *Cleanup) removeUntilClean(ctx context.Context) error {
	c.began = time.Now()
	isClean := func(view *observe.View) bool { return c.removeNext(ctx, view) }
	if c.existing {
		isClean(c.session.View()) // after a signal, a large cluster's Sync could use up all the time
	}
	for synced := false; ; synced = true {
		err := c.session.Sync(ctx)
		if synced && ctx.Err() != nil {
			return c.checkRemaining(ctx)
		}
		// Even if the recorder has failed, what the lifecycle is known to have made is removed.
		clean := isClean(c.session.View())
		if err != nil {
			return fmt.Errorf("could not make sure that nothing is left: %w", err)
		}
		if clean {
			return nil
		}
		if !c.session.Await(ctx, timeLimit-time.Since(c.began), isClean) {
			return c.checkRemaining(ctx)
		}
	}
}

// checkRemaining returns an error that names the objects that are left when the time is up. On an existing cluster it leaves
// out those that Kubernetes will remove without us: a cloud may take minutes to delete a disk, and a signal leaves no time
// to wait for a pod.
func (c *Cleanup) checkRemaining(ctx context.Context) error {
	interrupted := ctx.Err() != nil
	left := slices.DeleteFunc(c.remaining(c.session.View()), func(o *observe.Object) bool {
		return c.existing && (isDeletedWithItsPVC(o) || interrupted && c.needsOnlyControlPlane(o))
	})
	if len(left) > 0 {
		return fmt.Errorf("could not remove %s", observe.Names(left))
	}
	return nil
}

// needsOnlyControlPlane reports whether an object has been deleted, and has no finalizers but the control plane's.
func (c *Cleanup) needsOnlyControlPlane(o *observe.Object) bool {
	_, deleted := c.deleted.Load(o.UID)
	held := slices.ContainsFunc(o.Live.GetFinalizers(), func(name string) bool { return !kube.IsControlPlaneFinalizer(name) })
	return (deleted || o.Terminating()) && !held
}

// removeNext sends the next delete and finalizer requests. It returns true if no object was left to remove.
func (c *Cleanup) removeNext(ctx context.Context, view *observe.View) bool {
	remaining := c.remaining(view)
	late := view.Now.Sub(c.began) > finalizerGrace
	var group errgroup.Group
	group.SetLimit(16)
	for _, o := range nextToRemove(remaining, late) {
		key := requestKey{o.UID, o.Terminating()}
		if view.Now.Sub(c.lastRequest[key]) < time.Second {
			continue
		}
		c.lastRequest[key] = view.Now
		if o.Terminating() || c.mayDelete(ctx, o) {
			group.Go(func() error { return c.remove(ctx, o, late || !c.existing) })
		}
	}
	if err := group.Wait(); err != nil {
		c.session.Log.Debugf("cleaning up: %v", err) // it is tried again
	}
	c.nudger.Nudge(ctx, view, remaining)
	return len(remaining) == 0
}

// mayDelete reports whether an object can be deleted without deleting other people's objects along with it. It asks the
// guard just before the deletion, and stores the reason of a refusal in spared.
func (c *Cleanup) mayDelete(ctx context.Context, o *observe.Object) bool {
	reason, err := c.session.Guard.ReasonToSpare(ctx, o.Live)
	if err != nil {
		c.session.Log.Debugf("cleaning up: %v", err) // it is tried again
		return false
	}
	if reason != "" {
		c.spared[o.UID] = reason
	}
	return reason == ""
}

// remove deletes an object or, if it is terminating, removes our finalizer. With force it removes other controllers' too.
func (c *Cleanup) remove(ctx context.Context, o *observe.Object, force bool) error {
	unwanted := func(name string) bool { return name == observe.Finalizer || force && stall.IsThirdPartyFinalizer(name) }
	if o.Terminating() && slices.ContainsFunc(o.Live.GetFinalizers(), unwanted) {
		return c.session.RemoveFinalizers(ctx, o, unwanted)
	}
	options := metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(types.UID(o.UID))},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if o.Is(kube.Pod) {
		options.GracePeriodSeconds = new(int64(1))
	}
	err := c.session.ClientFor(o).Delete(ctx, o.Name, options)
	if err == nil || apierrors.IsNotFound(err) {
		c.deleted.Store(o.UID, true)
	}
	return err
}

// Spared yields each object that the cleanup left on purpose, with the reason.
func (c *Cleanup) Spared(yield func(*observe.Object, string) bool) {
	for _, o := range c.session.View().Objects {
		if reason := c.spared[o.UID]; reason != "" && !yield(o, reason) {
			return
		}
	}
}

// CheckClusterUnchanged returns an error if the lifecycle changed an object that it did not create. No cleanup undoes that.
func (c *Cleanup) CheckClusterUnchanged() error {
	for _, o := range c.session.View().Objects {
		if !o.FromLifecycle() && o.ChangedByLifecycle() && !o.Is(kube.Lease) {
			return fmt.Errorf("%s changed the cluster's own %s", c.session.Log.Scenario, o)
		}
	}
	return nil
}

// remaining returns the objects that are still to be removed.
//
// Removing a namespace takes 5 s, so one counts as removed once it is terminating and no finalizer could block it. The next
// lifecycle waits for the namespaces whose names it knows. It cannot know which ones its pods will create, so a namespace
// that a pod created must really be gone.
func (c *Cleanup) remaining(view *observe.View) []*observe.Object {
	holdsFinalizers := map[string]bool{}
	for _, o := range view.Objects {
		if o.Survived() && len(o.Live.GetFinalizers()) > 0 {
			holdsFinalizers[o.Namespace] = true
		}
	}
	var remaining []*observe.Object
	for _, o := range view.Objects {
		if !o.FromLifecycle() || !o.Survived() || o.Link == record.LinkNamespace || c.spared[o.UID] != "" {
			continue
		}
		unhindered := len(o.Live.GetFinalizers()) == 0 && !holdsFinalizers[o.Name]
		asGoodAsGone := o.Is(kube.Namespace) && o.Terminating() && unhindered && o.Created.By.Pod == ""
		if !asGoodAsGone {
			remaining = append(remaining, o)
		}
	}
	return remaining
}

// The stages of a cleanup, in order.
const (
	// stageInterceptors removes the webhooks and APIServices, which could block other requests.
	stageInterceptors = iota
	stageOrdinary
	// stageNamespacesAndCRDs removes the Namespaces and CRDs, whose deletion also deletes their contents.
	stageNamespacesAndCRDs
)

func stageOf(o *observe.Object) int {
	switch {
	case o.Group == kube.AdmissionGroup || o.Is(kube.APIService):
		return stageInterceptors
	case o.Is(kube.Namespace) || o.Is(kube.CRD):
		return stageNamespacesAndCRDs
	}
	return stageOrdinary
}

// nextToRemove returns the objects of the earliest stage that still has an undeleted object, and those of the stages before
// it. If late is set it returns those of all stages, so that an object that cannot be deleted does not hold up the rest.
func nextToRemove(remaining []*observe.Object, late bool) []*observe.Object {
	current := stageNamespacesAndCRDs
	for _, o := range remaining {
		if !o.Terminating() && !isDeletedWithItsPVC(o) && !late {
			current = min(current, stageOf(o))
		}
	}
	notYet := func(o *observe.Object) bool { return stageOf(o) > current || isDeletedWithItsPVC(o) }
	return slices.DeleteFunc(slices.Clone(remaining), notYet)
}

// isDeletedWithItsPVC reports whether an object is a PV that its provisioner deletes once the PVC is gone.
// Deleting the PV first would leave its storage behind.
func isDeletedWithItsPVC(o *observe.Object) bool {
	if !o.Is(kube.PV) || o.Link != record.LinkController {
		return false
	}
	failed := kube.Field(o.Live, "status", "phase") == string(corev1.VolumeFailed)
	return !failed && kube.Field(o.Live, "spec", "persistentVolumeReclaimPolicy") == string(corev1.PersistentVolumeReclaimDelete)
}
