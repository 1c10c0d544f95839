package samples

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// InterruptSamples returns the step that creates a sample of each kind and deletes it, and kills the operator at a cut.
func InterruptSamples(kinds []Kind, cut Cut) script.Step {
	return asUser(func(ctx context.Context, u *user) error {
		if err := u.createAndWait(ctx, kinds); err != nil {
			return err
		}
		return u.interrupt(ctx, cut, func() error {
			u.deleteAll(ctx)
			return nil
		})
	})
}

// InterruptUserObjects is like InterruptSamples, for the objects that the scenario's "afterInstall" creates and deletes.
func InterruptUserObjects(cut Cut) script.Step {
	return asUser(func(ctx context.Context, u *user) error {
		u.began = time.Now()
		if err := u.lifecycle.RunAfterInstall(ctx); err != nil {
			u.notRestarted(err)
			return nil
		}
		u.session.AwaitGarbageCollector(ctx, false)
		return u.interrupt(ctx, cut, func() error { return u.lifecycle.DeleteUserObjects(ctx) })
	})
}

func (u *user) notRestarted(why error) {
	u.session.Log.Unchecked(record.GapNotProvoked, "The operator was not restarted in its teardown: %v.", why)
}

// interrupt calls deleteObjects, kills the operator's pods when they come to a cut, and waits for the end of the teardown.
func (u *user) interrupt(ctx context.Context, cut Cut, deleteObjects func() error) error {
	pods := podsOf(u.session.View(), cut)
	if len(pods) == 0 {
		u.notRestarted(errors.New("it has no pod that would be replaced"))
		return nil
	}
	open, err := closeGate(ctx, u.lifecycle, pods, cut.done)
	if err != nil {
		u.notRestarted(fmt.Errorf("it cannot be stopped between two writes without a ValidatingAdmissionPolicy: %w", err))
		return nil
	}
	since := time.Now()
	var killing sync.WaitGroup
	killing.Go(func() {
		defer open()
		if err := u.killAtCut(ctx, pods, cut, since); err != nil {
			u.notRestarted(err)
		}
	})
	if err := deleteObjects(); err != nil {
		u.notRestarted(err)
	}
	killing.Wait()
	u.awaitQuiet(ctx, time.Now()) // the new pod may look for what the old one left
	var terminating []string
	for _, o := range u.session.View().Objects {
		if o.Party == record.PartyUser && o.Terminating() && len(u.slots) == 0 {
			terminating = append(terminating, o.UID)
		}
	}
	u.awaitTeardown(ctx, terminating)
	return u.awaitCleanup(ctx, since)
}

// podsOf returns the running pods of a cut's workloads, other than bare pods.
func podsOf(view *observe.View, cut Cut) []*observe.Object {
	return slices.DeleteFunc(slices.Clone(view.Objects), func(pod *observe.Object) bool {
		if !pod.Is(kube.Pod) || pod.Party != record.PartyRelease || !pod.Survived() || pod.Link != record.LinkOwner {
			return true
		}
		workload := view.Root(pod)
		return !slices.Contains(cut.workloads, kube.RefTo(kube.KindOf(workload.Ref), "", workload.Name))
	})
}

// killAtCut waits until the pods have made the writes before a cut and have been refused another, and then has them replaced.
func (u *user) killAtCut(ctx context.Context, pods []*observe.Object, cut Cut, since time.Time) error {
	var made []write
	var refused bool
	u.session.Await(ctx, noticeTime, func(view *observe.View) bool {
		made, refused = writesSince(view, pods, since)
		return refused && !slices.ContainsFunc(cut.done, func(w write) bool { return !slices.ContainsFunc(made, w.covers) })
	})
	// The order of its writes may differ from the last lifecycle's. If it was refused, it is at some other point of the teardown.
	if !refused {
		return errors.New("it did not make the same writes again")
	}
	var errs []error
	for _, pod := range pods {
		errs = append(errs, u.session.ClientFor(pod).Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(1))}))
	}
	u.await(ctx, session.ControlPlaneTimeout, func(view *observe.View) string {
		if slices.ContainsFunc(pods, func(pod *observe.Object) bool { return exists(view, pod.UID) }) {
			return "the operator's pod to go"
		}
		return ""
	})
	u.expireLeases(ctx, pods)
	u.await(ctx, session.ControlPlaneTimeout, func(view *observe.View) string {
		if slices.ContainsFunc(podsOf(view, cut), func(pod *observe.Object) bool { return len(pod.Attempts) > 0 }) {
			return ""
		}
		return "the operator's new pod to start"
	})
	return errors.Join(errs...)
}

// writesSince returns the writes that some pods have made since a time, and reports whether the gate has refused one.
func writesSince(view *observe.View, pods []*observe.Object, since time.Time) (made []write, refused bool) {
	for _, r := range view.Requests {
		byPods := slices.ContainsFunc(pods, func(pod *observe.Object) bool { return pod.UID == r.By.Pod })
		switch {
		case !byPods || !isNonRoutineWrite(r) || r.At.Before(since):
		case r.Code == http.StatusUnprocessableEntity:
			refused = true
		case r.Code < http.StatusBadRequest:
			made = append(made, writeOf(r))
		}
	}
	return made, refused
}

// expireLeases deletes the Leases that killed pods held, which spares their successors the wait for them to run out.
func (u *user) expireLeases(ctx context.Context, pods []*observe.Object) {
	for _, o := range u.session.View().Objects {
		holder := kube.Field(o.Live, "spec", "holderIdentity")
		isHolder := func(pod *observe.Object) bool { return strings.HasPrefix(holder, pod.Name) }
		if o.Is(kube.Lease) && o.Survived() && o.FromLifecycle() && slices.ContainsFunc(pods, isHolder) {
			options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: new(o.Live.GetResourceVersion())}}
			u.session.Log.Debugf("expiring %s: %v", o, u.session.ClientFor(o).Delete(ctx, o.Name, options))
		}
	}
}
