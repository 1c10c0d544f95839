package record

import (
	"encoding/json"
	"time"
)

// Ref names a Kubernetes object.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String returns "Kind/name".
func (r Ref) String() string { return r.Kind + "/" + r.Name }

// Party says who an object or a request belongs to. An object belongs to the party that created
// it, or that created the first object in its chain of parents: a Deployment's pod is the release's.
type Party string

// The parties. A request from a component of the control plane has none.
const (
	PartyRelease   Party = "release"   // the release under test, or one of Recording.Stack
	PartyNeighbour Party = "neighbour" // one of Recording.Neighbours
	PartyRequired  Party = "required"  // from the scenario's "requires"
	PartyUser      Party = "user"      // from the scenario's "afterInstall", or a Go test's BeforeUninstall
	PartyBystander Party = "bystander" // created by the harness to see whether the release harms unrelated objects
	PartyPlanted   Party = "planted"   // created by the harness for a hook that had found nothing to act on
	PartyTest      Party = "test"      // from the test hooks of a release under test
	PartyHarness   Party = "harness"   // the namespaces, stand-in CRDs and Helm's release Secrets
	PartyCluster   Party = "cluster"   // existed before the lifecycle, or belongs to the control plane
)

// Fate is what a scenario says must become of an "afterInstall" object.
type Fate string

// The fates.
const (
	FateRemoved      Fate = "removed"       // the uninstall must remove it
	FateKept         Fate = "kept"          // it must survive the uninstall
	FateAny          Fate = "any"           // it may stay or go, since the harness only guessed at the object
	FateDeletedFirst Fate = "deleted-first" // the user deletes it before the uninstall
)

// Link says how an object came from its parent.
type Link string

// The links between an object and its parent.
const (
	LinkOwner         Link = "owner"          // the parent is in its ownerReferences
	LinkCreator       Link = "creator"        // the parent, a Pod or else a ServiceAccount, created it
	LinkClaimTemplate Link = "claim-template" // it is a PVC from the volumeClaimTemplates of the parent StatefulSet
	LinkController    Link = "controller"     // a built-in controller created it for the parent, as a PV for a PVC
	LinkNamespace     Link = "namespace"      // Kubernetes creates it in every Namespace, which is its parent
)

// Object is the history of one Kubernetes object. An object that is created again has a new UID, and so another Object.
//
// A recording holds these objects, but no Events (see Recording.Events) and nothing of other scenarios:
//   - Every object that was created for any party during the lifecycle.
//   - Of those that existed before: the Namespaces, the objects in the release's namespace,
//     and the roles and ServiceAccounts that recorded bindings name.
//   - Every object that came, went or changed after the install began, whoever did that.
//     This covers the whole cluster, unless the recording has a gap of the kind GapShared.
type Object struct {
	Ref
	UID   string `json:"uid"`
	Party Party  `json:"party"`
	// Release is the Key of the release that the object came from, if any.
	Release string `json:"release,omitempty"`
	// Fate is set for the objects of PartyUser. An object has the fate of its parent.
	Fate Fate `json:"fate,omitempty"`
	// Sample is set for a custom resource that the harness created, as PartyUser, for the release's operator.
	Sample *Sample `json:"sample,omitempty"`
	// Parent is the UID of the object that this one came from, and Link says how.
	// Both are empty for an object that the installer or the harness created itself.
	Parent string `json:"parent,omitempty"`
	Link   Link   `json:"link,omitempty"`

	// Created is zero for an object that existed before the lifecycle.
	Created Act `json:"created,omitzero"`
	// Changes are the writes by an installer or a pod of the lifecycle.
	// Writes by the control plane and writes to the status are left out.
	Changes []Act `json:"changes,omitempty"`
	// Deleted is the first request to delete the object, and Gone is when it ceased to exist.
	Deleted Act       `json:"deleted,omitzero"`
	Gone    time.Time `json:"gone,omitzero"`

	// State is the object as last seen, without managedFields, the harness's
	// finalizer or a CRD's schemas. Each value of a Secret's data is replaced by
	// a fingerprint (still base64), equal for equal values within one run.
	State json.RawMessage `json:"state,omitempty"`
	// Before is the state when the uninstall began, if it changed afterwards.
	Before json.RawMessage `json:"before,omitempty"`
	// Initial is the state when the install began, if the object existed by then and ends in another state.
	Initial json.RawMessage `json:"initial,omitempty"`
	// Unrestored are the differences between Initial and State that an installer or a pod of the lifecycle caused.
	Unrestored []Difference `json:"unrestored,omitempty"`
	// Upgraded are the lasting changes that the installer made in an upgrade, to a Secret's data or
	// to a field that a pod had set. The Act of each is the earlier write that had set Old.
	Upgraded []Difference `json:"upgraded,omitempty"`
}

// Difference is a field, or an item of a list, in which two states of an object differ.
type Difference struct {
	// Field is a path, such as "spec.taints" or "metadata.labels[example.com/tier]".
	Field string `json:"field"`
	// Old and New are the values in JSON. One is empty if the field or the item is absent.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// Act is the write that caused the difference.
	Act
}

// Plant is an object that the harness created for a hook that had looked for such objects and found none.
type Plant struct {
	Ref
	// For is the name of that hook, and Phase is the phase in which it looked.
	For   string          `json:"for"`
	Phase PhaseName       `json:"phase"`
	Body  json.RawMessage `json:"body"`
}

// Decode reads the object's last state into a typed Kubernetes object.
func (o *Object) Decode(into any) error { return json.Unmarshal(o.State, into) }

// Survived reports whether the object still existed when the recording ended.
func (o *Object) Survived() bool { return o.Gone.IsZero() }

// Act says when a write to an object happened, and who made it.
type Act struct {
	At time.Time `json:"at"`
	// By is empty if the audit log does not say.
	By Actor `json:"by,omitzero"`
}

// These values of Actor.User stand for lifecycle's own clients.
const (
	UserInstaller = "installer"
	UserHarness   = "harness"
)

// Actor is who made a request.
type Actor struct {
	// User is a Kubernetes user such as "system:serviceaccount:NS:NAME", or else UserInstaller or UserHarness.
	User  string `json:"user,omitempty"`
	Party Party  `json:"party,omitempty"`
	// Release is the Key of the release whose installer or pod made the request.
	Release string `json:"release,omitempty"`
	// Pod is the UID of the pod whose token was used.
	Pod string `json:"pod,omitempty"`
	// Agent is the User-Agent of the request.
	Agent string `json:"agent,omitempty"`
}
