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

// Party says whose an object or a request is: where its chain of origin ends.
type Party string

// The parties to a lifecycle. A control-plane component's request has none.
const (
	PartyRelease   Party = "release"   // the release under test, or one of Recording.Stack
	PartyNeighbour Party = "neighbour" // one of Recording.Neighbours
	PartyRequired  Party = "required"  // from "requires"
	PartyUser      Party = "user"      // from "afterInstall", or a test's live step
	PartyBystander Party = "bystander" // planted by the harness; belongs to nobody
	PartyPlanted   Party = "planted"   // made up by the harness, for a hook that found nothing
	PartyHarness   Party = "harness"   // the namespaces, stand-in CRDs and Helm's release Secrets
	PartyCluster   Party = "cluster"   // there beforehand, or the control plane's own
)

// Fate is what a scenario says must become of an "afterInstall" object.
type Fate string

// The fates.
const (
	FateRemoved      Fate = "removed"       // by the uninstall
	FateKept         Fate = "kept"          // must survive the uninstall
	FateAny          Fate = "any"           // it is a guess, and may stay or go
	FateDeletedFirst Fate = "deleted-first" // by the user, before the uninstall
)

// Link says how an object came from its parent.
type Link string

// The links of a chain of origin.
const (
	LinkOwner         Link = "owner"          // the parent is in its ownerReferences
	LinkCreator       Link = "creator"        // the parent, a Pod or else a ServiceAccount, created it
	LinkClaimTemplate Link = "claim-template" // the parent StatefulSet's volumeClaimTemplates
	LinkController    Link = "controller"     // a controller made it for the parent: a claim's volume, a Service's Endpoints
	LinkNamespace     Link = "namespace"      // it comes with the parent Namespace
)

// Object is one object's life under one UID.
//
// A recording holds all that was created for any party during the lifecycle,
// but no Events (see Recording.Events) and nothing of other scenarios. Of what
// was there beforehand it holds the Namespaces, the contents of the release's
// namespace, and the roles and accounts that recorded bindings name. It also
// holds whatever came, went or changed after the install began, whoever did
// that: anywhere in the cluster, unless there is a gap of the kind GapShared.
type Object struct {
	Ref
	UID   string `json:"uid"`
	Party Party  `json:"party"`
	// Release is the Key of the release that it came from, where it came from one.
	Release string `json:"release,omitempty"`
	// Fate is set for PartyUser, and is inherited along the chain of origin.
	Fate Fate `json:"fate,omitempty"`
	// Parent is the UID of the next object in the chain of origin. It is empty
	// for what the installer or the harness created itself.
	Parent string `json:"parent,omitempty"`
	Link   Link   `json:"link,omitempty"`

	// Created has the zero time for what was there beforehand.
	Created Act `json:"created,omitzero"`
	// Changes are the writes by a party's installer or pods; not those of the
	// control plane, nor to status.
	Changes []Act `json:"changes,omitempty"`
	// Deleted is the first request to delete it; Gone is when it ceased to exist.
	Deleted Act       `json:"deleted,omitzero"`
	Gone    time.Time `json:"gone,omitzero"`

	// State is the object as last seen, without managedFields, the harness's
	// finalizer or a CRD's schemas. Each value of a Secret's data is replaced by
	// a fingerprint (still base64), equal for equal values within one run.
	State json.RawMessage `json:"state,omitempty"`
	// Before is the state when the uninstall began, if it changed afterwards.
	Before json.RawMessage `json:"before,omitempty"`
	// Initial is the state before the install, of an object that was there by then
	// and that ends in another state.
	Initial json.RawMessage `json:"initial,omitempty"`
	// Unrestored are the differences between Initial and State that a party wrote.
	Unrestored []Difference `json:"unrestored,omitempty"`
	// Upgraded are the differences that an upgrade's installer wrote to a Secret's data or over
	// what a pod had set, and that lasted. Each has the write that set Old.
	Upgraded []Difference `json:"upgraded,omitempty"`
}

// Difference is a field, or an item of a list, in which two states of an object differ.
type Difference struct {
	// Field is such as "spec.taints" or "metadata.labels[example.com/tier]".
	Field string `json:"field"`
	// Old and New are JSON, and empty for what is absent.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	Act
}

// Plant is an object that the harness made up, for a hook that had found none like it.
type Plant struct {
	Ref
	// For is the name of that hook, and Phase the one in which it looked.
	For   string          `json:"for"`
	Phase PhaseName       `json:"phase"`
	Body  json.RawMessage `json:"body"`
}

// Decode reads the object's last state into a typed Kubernetes object.
func (o *Object) Decode(into any) error { return json.Unmarshal(o.State, into) }

// Survived reports whether the object still existed when the recording ended.
func (o *Object) Survived() bool { return o.Gone.IsZero() }

// Act is something done to an object.
type Act struct {
	At time.Time `json:"at"`
	// By is empty where no audit entry tells.
	By Actor `json:"by,omitzero"`
}

// Users that stand for lifecycle's own clients in Actor.User.
const (
	UserInstaller = "installer"
	UserHarness   = "harness"
)

// Actor is who made a request.
type Actor struct {
	// User is such as "system:serviceaccount:NS:NAME", UserInstaller or UserHarness.
	User  string `json:"user,omitempty"`
	Party Party  `json:"party,omitempty"`
	// Release is the Key of the release whose installer or pod it is.
	Release string `json:"release,omitempty"`
	// Pod is the UID of the pod whose token was used.
	Pod   string `json:"pod,omitempty"`
	Agent string `json:"agent,omitempty"`
}
