package harness

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/internal/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	// lingerTime is how long a deleted object stays after its deleter's last request.
	lingerTime = 2 * time.Second
	// lingerLimit bounds that for a deleter that polls.
	lingerLimit = 6 * time.Second
)

// linger makes deleted claims stay until their deleter waits for them, as they do
// in production. Otherwise a hook's missing right to watch shows only by chance.
func (l *lifecycle) linger(ctx context.Context) (stop func()) {
	view := l.session.View()
	if len(l.main.hooks("pre-delete", "post-delete")) == 0 && !stall.Running(view) {
		return func() {} // no pod is there to delete anything
	}
	held := map[string]*observe.Object{}
	for _, o := range view.Objects {
		wanted := o.Is(kube.Claim) || slices.Contains(l.slowKinds, o.Resource.GroupKind())
		if !wanted || o.Party != record.PartyRelease && o.Party != record.PartyUser || !o.Survived() || o.Terminating() {
			continue
		}
		if l.stage.existing() { // a killed run would leave the finalizer there for good
			l.unchecked("deleted objects are not made to linger on an existing cluster, so a hook that cannot wait for them may go unseen")
			break
		}
		if err := l.editFinalizers(ctx, o, func(names []string) []string { return append(names, observe.Finalizer) }); err != nil {
			l.unchecked("%s could not be made to linger: %v", o, err)
		} else {
			held[o.UID] = o
		}
	}
	stopReleasing := background(ctx, func(ctx context.Context) {
		l.await(ctx, forever, func(v *observe.View) bool {
			for uid := range held {
				if o := v.ByUID(uid); !o.Survived() || o.Terminating() && lingered(v, o) && l.editFinalizers(ctx, o, withoutOurs) == nil {
					delete(held, uid)
				}
			}
			return len(held) == 0
		})
	})
	return func() {
		stopReleasing()
		// Even after a signal, since the cluster may be kept.
		ctx, cancel := outlast(ctx, time.Second)
		defer cancel()
		for _, o := range held { // never deleted, but a later release or a person may do that
			if err := l.editFinalizers(ctx, o, withoutOurs); err != nil {
				l.debugf("releasing %s: %v", o, err)
			}
		}
	}
}

func withoutOurs(finalizers []string) []string {
	return slices.DeleteFunc(finalizers, func(name string) bool { return name == observe.Finalizer })
}

// lingered reports whether a deleted object has stayed long enough.
func lingered(v *observe.View, o *observe.Object) bool {
	deleter := v.ByUID(o.Deleted.By.Pod)
	if o.Deleted.By.User != "" && (deleter == nil || !deleter.Ours() || stall.Ended(deleter)) {
		return true
	}
	last := o.Deleted.At
	for _, r := range slices.Backward(v.Requests) {
		if r.At.Before(o.Deleted.At) {
			break
		}
		if deleter != nil && r.By.Pod == deleter.UID {
			if r.Verb == "watch" && r.Resource == o.Resource.Resource {
				return true
			}
			if r.At.After(last) {
				last = r.At
			}
		}
	}
	return v.Now.Sub(last) > lingerTime || v.Now.Sub(o.Deleted.At) > lingerLimit
}

// editFinalizers changes the finalizers of an object, unless it is gone.
func (l *lifecycle) editFinalizers(ctx context.Context, o *observe.Object, edit func([]string) []string) error {
	client := l.dynamic.Resource(o.Resource.GVR()).Namespace(o.Namespace)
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
