package addons

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// reconcileSecret creates, updates and deletes the Secret of a Certificate, an ExternalSecret or a SealedSecret, as its
// absent operator would.
func (s *StandIns) reconcileSecret(ctx context.Context, operators operators, source *observe.Object) {
	name, makesSecret := kube.SecretMadeBy(source.Live)
	if !makesSecret {
		return
	}
	ref := kube.RefTo(kube.Secret, source.Namespace, name)
	secret := operators.Last(ref)
	createdByOthers := secret != nil && secret.Party != record.PartyHarness
	switch {
	case !source.Survived():
		if s.sources[ref] == source.UID && ownsSecret(source) && !createdByOthers {
			s.once("delete "+source.UID, func() error {
				return ignoreNotFound(s.session.Typed.CoreV1().Secrets(ref.Namespace).Delete(ctx, name, metav1.DeleteOptions{}))
			})
		}
	case source.Terminating():
	case createdByOthers && !secret.Survived():
		// Someone else's deleted Secret is not created again, since the chart's next install would conflict with it.
	case s.sources[ref] == source.UID || operators.nothingReconciles(source):
		moreKeys := keysToMakeUp(operators.View, source, name)
		key := fmt.Sprint("secret ", source.UID, kube.SecretKeysOf(source.Live), moreKeys)
		if secret != nil {
			key += fmt.Sprint(secret.UID, secret.Survived())
		}
		s.once(key, func() error { return s.provideSecret(ctx, source, moreKeys) })
	}
}

// ownsSecret reports whether a source's Secret goes with it. cert-manager leaves its Secrets.
func ownsSecret(source *observe.Object) bool {
	return !source.Is(kube.Certificate) && slices.Contains([]string{"", "Owner"}, creationPolicy(source))
}

func creationPolicy(source *observe.Object) string {
	return kube.Field(source.Live, "spec", "target", "creationPolicy")
}

// keysToMakeUp returns the keys that workloads expect in a Secret whose keys only an external store knows. If the source
// names all keys, it returns none, so that a pod which reads another key fails as it would.
func keysToMakeUp(view *observe.View, source *observe.Object, secret string) []string {
	if !kube.HasUnnamedSecretKeys(source.Live) {
		return nil
	}
	var keys []string
	for _, o := range view.Objects {
		if o.Namespace != source.Namespace || !kube.IsWorkload(o.Ref) {
			continue
		}
		if pod := kube.PodTemplate(o.Live); pod != nil {
			keys = append(keys, standin.KeysReadBy(&pod.Spec, secret)...)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// provideSecret writes the Secret of a source, and then marks the source as ready.
func (s *StandIns) provideSecret(ctx context.Context, source *observe.Object, moreKeys []string) error {
	wanted, err := standin.Secret(source.Live, moreKeys)
	if err != nil {
		return apierrors.NewBadRequest(err.Error()) // Its operator could not issue that certificate either.
	}
	ref := kube.RefTo(kube.Secret, wanted.Namespace, wanted.Name)
	if err := s.writeSecret(ctx, wanted, creationPolicy(source) != "Merge"); err != nil {
		return err
	}
	s.sources[ref] = source.UID
	s.reportStandIn(ref, "is a stand-in, since no operator runs here for %s.", source.Ref)

	ready := metav1.Condition{
		Type:               "Ready",
		Status:             metav1.ConditionTrue,
		Reason:             "StandIn",
		LastTransitionTime: source.Live.GetCreationTimestamp(),
	}
	if source.Is(kube.SealedSecret) {
		ready.Type = "Synced"
	}
	status := map[string][]metav1.Condition{"conditions": {ready}}
	return ignoreNotFound(session.SetStatus(ctx, s.session.ClientFor(source), source.Name, status))
}

// writeSecret creates a Secret, or else fills in the keys that the existing one lacks or has empty.
func (s *StandIns) writeSecret(ctx context.Context, wanted *corev1.Secret, mayCreate bool) error {
	secrets := s.session.Typed.CoreV1().Secrets(wanted.Namespace)
	stored, err := secrets.Get(ctx, wanted.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && mayCreate {
		_, err = secrets.Create(ctx, wanted, metav1.CreateOptions{})
		return err
	}
	if err != nil {
		return err
	}
	if stored.Data == nil {
		stored.Data = map[string][]byte{}
	}
	for key, value := range wanted.Data {
		if len(stored.Data[key]) == 0 {
			stored.Data[key] = value
		}
	}
	_, err = secrets.Update(ctx, stored, metav1.UpdateOptions{})
	return err
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
