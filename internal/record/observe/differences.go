package observe

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// objectVersion is one state of an object, and when the watch showed it.
type objectVersion struct {
	object *unstructured.Unstructured
	seen   time.Time
}

// unrestoredFields returns the fields that the lifecycle changed and did not change back, in an object that existed before
// the install.
func (s *Session) unrestoredFields(v *View, o *Object) []record.Difference {
	original := o.atInstall
	if o.Party == record.PartyBystander && len(o.versions) > 0 {
		original = o.versions[0].object // some bystanders are created only just before a hook runs
	}
	if original == nil || len(o.Changes) == 0 || !o.Survived() {
		return nil
	}
	var unrestored []record.Difference
	history := s.fieldHistory(v, o)
	for _, d := range s.differences(original, o.Live) {
		d.Act = lastWriteOf(history, d.Field, d.New)
		if isInstallerOrPod(d.By) {
			unrestored = append(unrestored, d)
		}
	}
	return unrestored
}

// fieldsOverwrittenByUpgrade returns the fields that the installer changed in an upgrade, if they are a Secret's
// data or had been set by a pod. Each comes with the write that had set its old value.
func (s *Session) fieldsOverwrittenByUpgrade(v *View, o *Object) []record.Difference {
	if o.atUpgrade == nil || o.atUninstall == nil || o.atUpgrade == o.atUninstall || len(o.Changes) == 0 {
		return nil
	}
	var overwritten []record.Difference
	history := s.fieldHistory(v, o)
	for _, d := range s.differences(o.atUpgrade, o.atUninstall) {
		d.Act = lastWriteOf(history, d.Field, d.Old)
		byInstaller := lastWriteOf(history, d.Field, d.New).By.User == record.UserInstaller
		wasSetByPod := d.By.Pod != "" && d.Old != ""
		isSecretData := o.Is(kube.Secret) && strings.HasPrefix(d.Field, "data")
		if byInstaller && (wasSetByPod || isSecretData) {
			overwritten = append(overwritten, d)
		}
	}
	return overwritten
}

func (s *Session) differences(before, after *unstructured.Unstructured) []record.Difference {
	return kube.Differences(s.observer.recordedState(before), s.observer.recordedState(after))
}

// fieldHistory returns the differences from each version of an object to the next, each with the write that caused it.
func (s *Session) fieldHistory(v *View, o *Object) []record.Difference {
	var history []record.Difference
	for i := 1; i < len(o.versions); i++ {
		act := v.writeThatProduced(o, o.versions[i])
		for _, d := range s.differences(o.versions[i-1].object, o.versions[i].object) {
			d.Act = act
			history = append(history, d)
		}
	}
	return history
}

// writeThatProduced returns the write that produced a version of an object, or the zero Act.
func (v *View) writeThatProduced(o *Object, version objectVersion) record.Act {
	for _, write := range slices.Backward(o.writes) {
		// The audit log has no resource version for a Secret, so there the last write before the version counts.
		matchesByTime := write.ResourceVersion == "" && !write.At.After(version.seen) && write.Verb != "delete"
		if write.ResourceVersion == version.object.GetResourceVersion() || matchesByTime {
			return record.Act{At: write.At, By: v.withParty(write.By)}
		}
	}
	return record.Act{}
}

// lastWriteOf returns the last write in a history that set a field to the given value, or the zero Act.
func lastWriteOf(history []record.Difference, field, value string) record.Act {
	for _, d := range slices.Backward(history) {
		if d.Field == field && d.New == value {
			return d.Act
		}
	}
	return record.Act{}
}
