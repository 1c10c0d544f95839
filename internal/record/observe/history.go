package observe

import (
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/apirequest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// objectAddress is what a request's path says about its object. Without a name, it stands for the whole collection.
type objectAddress struct {
	Resource        schema.GroupResource
	Namespace, Name string
}

// assignWrites gives each object the requests that created, changed and deleted it. The requests are in order of time.
func (v *View) assignWrites(requests []*apirequest.Request) {
	byAddress := map[objectAddress][]*Object{}
	for _, o := range v.Objects {
		for _, name := range []string{o.Name, ""} {
			address := objectAddress{Resource: o.Resource.GroupResource(), Namespace: o.Namespace, Name: name}
			byAddress[address] = append(byAddress[address], o)
		}
	}
	for _, request := range requests {
		if !request.IsWrite() || !request.Succeeded() || !slices.Contains(historySubresources, request.Subresource) {
			continue
		}
		address := objectAddress{Resource: request.GroupResource(), Namespace: request.Namespace, Name: request.Name}
		for _, o := range v.targetsOf(request, byAddress[address]) {
			o.addWrite(request)
		}
	}
}

// historySubresources are the subresources whose writes are part of an object's history. "" is the object itself.
var historySubresources = []string{"", "scale", "finalize", "eviction"}

func (o *Object) addWrite(request *apirequest.Request) {
	o.writes = append(o.writes, request)
	act := record.Act{At: request.At, By: request.By}
	switch {
	case request.Subresource == "eviction" || request.Verb == "delete" || request.Verb == "deletecollection":
		if o.Deleted.At.IsZero() {
			o.Deleted = act
		}
	case request.Code == http.StatusCreated:
		o.Created = act
	default:
		o.Changes = append(o.Changes, act)
	}
}

// targetsOf returns the objects that a write acted on. The audit log gives no UID for a Secret or for a whole collection.
// Those targets are picked by time from the candidates, which are all objects that ever had the request's address.
func (v *View) targetsOf(request *apirequest.Request, candidates []*Object) []*Object {
	if request.UID != "" {
		if o := v.byUID[string(request.UID)]; o != nil {
			return []*Object{o}
		}
		return nil
	}
	if request.Verb == "deletecollection" {
		return deletedByCollection(request, candidates)
	}
	for i, o := range candidates {
		if couldBeTargetOf(request, o, i == len(candidates)-1) {
			return []*Object{o}
		}
	}
	return nil
}

func deletedByCollection(request *apirequest.Request, candidates []*Object) []*Object {
	selector, err := labels.Parse(request.Selector)
	if err != nil {
		return nil
	}
	var deleted []*Object
	for _, o := range candidates {
		wasThere := !o.Created.At.After(request.At)
		wentAfterwards := !o.watched.deletionSeen.Before(request.At)
		if wasThere && wentAfterwards && selector.Matches(labels.Set(o.Live.GetLabels())) {
			deleted = append(deleted, o)
		}
	}
	return deleted
}

// couldBeTargetOf reports whether o can be the target of a write that has no UID, given the writes assigned so far. isNewest
// says that no later object had o's name.
func couldBeTargetOf(request *apirequest.Request, o *Object, isNewest bool) bool {
	notYetCreated := !o.Preexisting && o.Created.At.IsZero()
	if request.Code == http.StatusCreated && request.Subresource == "" {
		return notYetCreated && (request.Name != "" || o.Live.GetGenerateName() != "")
	}
	if request.Name == "" || notYetCreated {
		return false
	}
	// The watch lags, so a deleted object may seem to be there when the write was already for its successor.
	wasReplaced := !isNewest && !o.Deleted.At.IsZero()
	return o.Survived() || o.Gone.After(request.At) && !wasReplaced
}

// completeHistory takes from the watch the times of creation and deletion that no request gave, and sets the party of each
// write to the object.
func (v *View) completeHistory(o *Object) {
	if !o.Preexisting && o.Created.At.IsZero() {
		o.Created.At = o.watched.firstSeen
	}
	if !o.Survived() && !o.Deleted.At.IsZero() {
		o.Gone = o.writes[len(o.writes)-1].At // the delete itself, or the removal of the last finalizer
	}
	if o.Deleted.At.IsZero() && !o.watched.deletionSeen.IsZero() {
		o.Deleted.At = o.watched.deletionSeen
		// The objects of a deleted CRD are removed without any request.
		if crd := v.Last(o.Resource.CRD()); crd != nil {
			o.Deleted.By = crd.Deleted.By
		}
	}
	o.Created.By = v.withParty(o.Created.By)
	o.Deleted.By = v.withParty(o.Deleted.By)
	for i := range o.Changes {
		o.Changes[i].By = v.withParty(o.Changes[i].By)
	}
	o.Changes = slices.DeleteFunc(o.Changes, func(act record.Act) bool { return !isInstallerOrPod(act.By) })
}

// isInstallerOrPod reports whether an actor is an installer or a pod of the lifecycle, and not the control plane or the harness.
func isInstallerOrPod(actor record.Actor) bool {
	return actor.Party != "" && actor.User != record.UserHarness
}

// Unaudited returns the objects that appeared between two times and whose creation is missing from the audit log.
func (v *View) Unaudited(from, to time.Time) []*Object {
	var missing []*Object
	for _, o := range v.Objects {
		// The audit policy leaves out Leases, and the API server does not decode what it forwards to an aggregated API.
		isNeverLogged := o.Is(kube.Lease) || o.Resource.aggregated
		appeared := !o.Preexisting && !o.Created.At.Before(from) && !o.Created.At.After(to)
		if appeared && !isNeverLogged && o.Created.By.User == "" {
			missing = append(missing, o)
		}
	}
	return missing
}
