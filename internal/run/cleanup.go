package run

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	cleanUpPatience = time.Minute
	// hurriedCleanUp is all the time that there is after a signal.
	hurriedCleanUp = 7 * time.Second
	// finalizerGrace is what an existing cluster's controllers get to run their finalizers.
	finalizerGrace = 4 * time.Second
)

// cleanup undoes a lifecycle that has ended.
type cleanup struct {
	scenario string
	session  *session
	// spared holds the UIDs of what is to stay all the same.
	spared map[string]bool
}

// run removes all that the lifecycle created.
func (c *cleanup) run(ctx context.Context) error {
	err := c.removeUntilClean(ctx)
	if c.session.End(); err != nil || c.session.ledger == "" {
		return err
	}
	return os.Remove(c.session.ledger)
}

func (c *cleanup) removeUntilClean(ctx context.Context) error {
	began := time.Now()
	asked := map[string]time.Time{}
	var rest []*observe.Object
	clean := func(v *observe.View) bool {
		rest = c.remains(v)
		late := v.Now.Sub(began) > finalizerGrace
		c.removeAll(ctx, v, nextToRemove(rest, late), asked, c.session.cluster.disposable() || late)
		c.session.nudgeCRDs(ctx, v, slices.DeleteFunc(slices.Clone(rest), func(o *observe.Object) bool { return !o.Terminating() }), asked)
		return len(rest) == 0
	}
	for {
		// Without its recorder, a lifecycle still removes what it is known to have made.
		err := c.session.Sync(ctx)
		if clean(c.session.View()) && err == nil {
			return nil
		}
		if err != nil {
			return fmt.Errorf("could not make sure that nothing is left: %w", err)
		}
		if !c.session.await(ctx, cleanUpPatience-time.Since(began), clean) && len(rest) > 0 {
			if !c.session.cluster.disposable() && !slices.ContainsFunc(rest, func(o *observe.Object) bool { return !reclaimed(o) }) {
				return nil // a cloud may take minutes to delete a disk, and needs nothing of us
			}
			return fmt.Errorf("could not remove %s", observe.Names(rest))
		}
	}
}

// checkClusterUnchanged tells of what no cleanup undoes.
func (c *cleanup) checkClusterUnchanged() error {
	for _, o := range c.session.View().Objects {
		if !o.FromLifecycle() && o.ChangedByLifecycle() && !o.Is(kube.Lease) {
			return fmt.Errorf("%s changed the cluster's own %s", c.scenario, o)
		}
	}
	return nil
}

// remains returns what is still to be removed. A namespace takes 5 s to go, so
// it is enough that it is going and that no finalizer in it could hold it back.
// The next lifecycle waits for those that it names, but cannot know which its pods will make.
func (c *cleanup) remains(v *observe.View) []*observe.Object {
	held := map[string]bool{}
	for _, o := range v.Objects {
		held[o.Namespace] = held[o.Namespace] || o.Survived() && len(o.Live.GetFinalizers()) > 0
	}
	var rest []*observe.Object
	for _, o := range v.Objects {
		going := o.Is(kube.Namespace) && o.Terminating() && len(o.Live.GetFinalizers()) == 0 && !held[o.Name] && o.Created.By.Pod == ""
		if o.FromLifecycle() && o.Survived() && o.Link != record.LinkNamespace && !going && !c.spared[o.UID] {
			rest = append(rest, o)
		}
	}
	return rest
}

// nextToRemove returns first what could block other requests, and the namespaces
// last. Once it is late, an object that won't go no longer keeps the others.
func nextToRemove(rest []*observe.Object, late bool) []*observe.Object {
	rank := func(o *observe.Object) int {
		switch {
		case o.Group == kube.AdmissionGroup || o.Is(kube.APIService):
			return 0
		case o.Is(kube.Namespace) || o.Is(kube.CRD):
			return 2
		}
		return 1
	}
	// What was asked to go already doesn't hold up the next rank.
	first := 2
	for _, o := range rest {
		if !o.Terminating() && !reclaimed(o) && !late {
			first = min(first, rank(o))
		}
	}
	return slices.DeleteFunc(slices.Clone(rest), func(o *observe.Object) bool { return rank(o) > first || reclaimed(o) })
}

// reclaimed reports whether an object is a volume that goes with its claim.
// Deleting it first would leave its storage behind.
func reclaimed(o *observe.Object) bool {
	return o.Is(kube.PV) && o.Link == record.LinkController && kube.Field(o.Live, "status", "phase") != string(corev1.VolumeFailed) &&
		kube.Field(o.Live, "spec", "persistentVolumeReclaimPolicy") == string(corev1.PersistentVolumeReclaimDelete)
}

// removeAll asks each object to go, at most once a second. Whatever fails is tried again.
func (c *cleanup) removeAll(ctx context.Context, v *observe.View, objects []*observe.Object, asked map[string]time.Time, force bool) {
	var group errgroup.Group
	group.SetLimit(16)
	for _, o := range objects {
		key := fmt.Sprint(o.UID, o.Terminating())
		if v.Now.Sub(asked[key]) < time.Second {
			continue
		}
		asked[key] = v.Now
		group.Go(func() error {
			options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID(o.UID))}, PropagationPolicy: new(metav1.DeletePropagationBackground)}
			if o.Is(kube.Pod) {
				options.GracePeriodSeconds = new(int64(1))
			}
			unwanted := func(name string) bool { return name == observe.Finalizer || force && stall.Foreign(name) }
			if o.Terminating() && slices.ContainsFunc(o.Live.GetFinalizers(), unwanted) {
				return c.session.editFinalizers(ctx, o, func(names []string) []string { return slices.DeleteFunc(names, unwanted) })
			}
			return c.session.dynamic.Resource(o.Resource.GVR()).Namespace(o.Namespace).Delete(ctx, o.Name, options)
		})
	}
	if err := group.Wait(); err != nil {
		c.session.log.debugf("cleaning up: %v", err)
	}
}
