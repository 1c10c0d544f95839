package assert

import (
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// object is a recorded object with its place in the chain of origin.
type object struct {
	*record.Object
	meta     metav1.ObjectMeta
	parent   *object
	children []*object
	// manifest is set if the installer made it for the release.
	manifest *record.Manifest
}

func (o *object) top() *object {
	for o.manifest == nil && o.parent != nil && o.Link == record.LinkOwner {
		o = o.parent
	}
	return o
}

// chain returns the object and all that it came from, nearest first.
func (o *object) chain() []*object {
	var all []*object
	for ; o != nil; o = o.parent {
		all = append(all, o)
	}
	return all
}

// pods returns the pods that an object is or owns.
func (o *object) pods() []*object {
	if kindOf(o.Ref) == podKind {
		return []*object{o}
	}
	var all []*object
	for _, child := range o.children {
		if child.Link == record.LinkOwner {
			all = append(all, child.pods()...)
		}
	}
	return all
}

// installed returns the object's state before the uninstall.
func (o *object) installed() json.RawMessage {
	if o.Before != nil {
		return o.Before
	}
	return o.State
}

// end is when the object stopped being of use, or zero.
func (o *object) end() time.Time {
	if !o.Deleted.At.IsZero() {
		return o.Deleted.At
	}
	return o.Gone
}

func (o *object) endedBy(at time.Time) bool { return !o.end().IsZero() && !o.end().After(at) }

func isHook(o *object) bool { return o.manifest != nil && o.manifest.Hook != nil }

func terminating(o *object) bool { return o.meta.DeletionTimestamp != nil }

// kept reads the annotation as Helm does.
func kept(o *object) bool {
	return strings.ToLower(strings.TrimSpace(o.meta.Annotations[keepAnnotation])) == "keep"
}

// origin returns the nearest manifest in an object's chain, or nil.
func (o *object) origin() *record.Manifest {
	for _, link := range o.chain() {
		if link.manifest != nil {
			return link.manifest
		}
	}
	return nil
}
