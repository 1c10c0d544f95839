package samples

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// user creates and deletes the samples of one lifecycle.
type user struct {
	lifecycle script.Lifecycle
	session   *session.Session
	client    dynamic.Interface
	// slots are the kinds that got a sample.
	slots []*slot
	// began is when the first object was created.
	began time.Time
}

// asUser returns a step that acts in the phase of the samples, if the cluster is a disposable one. An operator may do anything
// for a custom resource, and the harness only guessed at it.
func asUser(act func(context.Context, *user) error) script.Step {
	return func(ctx context.Context, l script.Lifecycle) error {
		s := l.Session()
		if !s.Guard.Permit(guard.DisposableCluster) {
			return nil
		}
		client, err := s.ClientAs(session.AsUser)
		if err != nil {
			return err
		}
		s.Log.RunPhase(record.Phase{Name: record.PhaseSamples}, func(*record.Phase) error {
			err = act(ctx, &user{lifecycle: l, session: s, client: client}) // this error is the recorder's, and not the phase's
			return nil
		})
		return err
	}
}

// DeleteThenLeave returns the step that does both things that users do. It creates a sample of each kind, and deletes it while
// the operator runs. It then creates it again, and leaves it for the uninstall.
func DeleteThenLeave(kinds []Kind) script.Step {
	return asUser(func(ctx context.Context, u *user) error {
		if err := u.createAndWait(ctx, kinds); err != nil || len(u.slots) == 0 {
			return err
		}
		deleted := u.deleteAll(ctx)
		if err := u.awaitCleanup(ctx, deleted); err != nil {
			return err
		}
		u.createAgain(ctx)
		return nil
	})
}

// createAndWait creates the samples, and waits until the operator has dealt with them.
func (u *user) createAndWait(ctx context.Context, kinds []Kind) error {
	u.createAll(ctx, kinds)
	if err := u.session.Sync(ctx); err != nil || len(u.slots) == 0 {
		return err
	}
	u.awaitReaction(ctx)
	u.lifecycle.AwaitStandIns(ctx)
	view := u.session.View()
	for _, s := range u.slots {
		if o := view.ByUID(s.uid()); o != nil {
			s.finalizers = o.Live.GetFinalizers()
			u.note(s, record.FateDeletedFirst, saysNotReady(o))
		}
		if !u.wasActedOn(view, s) {
			reason := fmt.Sprintf(`the operator did nothing for %s, so give a fuller one under the scenario's "samples"`,
				kube.RefOf(s.created))
			u.session.Log.AddGap(noSample(s.Kind.Kind, reason))
		}
	}
	u.session.AwaitGarbageCollector(ctx, false)
	return nil
}

// saysNotReady reports whether an object's status says that it has failed or is not ready. The object may be nil.
func saysNotReady(o *observe.Object) bool {
	if o == nil {
		return false
	}
	conditions, _, _ := unstructured.NestedSlice(o.Live.Object, "status", "conditions")
	for _, item := range conditions {
		fields, _ := item.(map[string]any)
		condition := &unstructured.Unstructured{Object: fields}
		meansReady := prose.Mentions(kube.Field(condition, "type"), "Ready", "Available", "Synced", "Reconciled", "Healthy")
		if meansReady && kube.Field(condition, "status") != string(metav1.ConditionTrue) {
			return true
		}
	}
	phase := strings.ToLower(kube.Field(o.Live, "status", "phase") + kube.Field(o.Live, "status", "state"))
	return prose.Mentions(phase, "fail", "error", "invalid", "pending", "waiting", "unhealthy", "notready")
}

// deleteAll deletes the samples, and waits for them as kubectl does. One that refers to another goes before that one, as a
// careful user would have it. It returns when the first was deleted.
func (u *user) deleteAll(ctx context.Context) (began time.Time) {
	began = time.Now()
	for left := u.slots; len(left) > 0; {
		first, later := splitByReferences(left)
		var refused []*slot
		var deleted []string
		for _, s := range first {
			s.refusal = u.clientFor(s, s.created).Delete(ctx, s.created.GetName(), metav1.DeleteOptions{})
			if s.refusal != nil && !apierrors.IsNotFound(s.refusal) {
				refused = append(refused, s)
			} else {
				deleted = append(deleted, s.uid())
			}
		}
		u.awaitTeardown(ctx, deleted)
		left = later
		if len(deleted) > 0 { // a webhook may have refused only because of those
			left = append(left, refused...)
			continue
		}
		for _, s := range refused {
			u.note(s, record.FateAny, false)
			u.session.Log.AddGap(noSample(s.Kind.Kind, "the deletion of its sample was refused: "+prose.Clause(s.refusal.Error())))
		}
	}
	return began
}

// splitByReferences returns the samples that no other refers to, and the rest. If all are referred to, all come first.
func splitByReferences(slots []*slot) (first, later []*slot) {
	for _, s := range slots {
		quotedName := []byte(strconv.Quote(s.created.GetName()))
		isReferredTo := slices.ContainsFunc(slots, func(other *slot) bool {
			spec, _ := utiljson.Marshal(other.accepted.Object.Object["spec"]) // it has been sent as JSON
			return other != s && bytes.Contains(spec, quotedName)
		})
		if isReferredTo {
			later = append(later, s)
		} else {
			first = append(first, s)
		}
	}
	if len(first) == 0 {
		return later, nil
	}
	return first, later
}
