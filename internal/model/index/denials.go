package index

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// bindingDelay is how long a new binding may take to reach the authorizer on a busy machine,
// or to be created after the workload that needs it.
const bindingDelay = 5 * time.Second

// Denial is a request of one of the release's pods that was refused for lack of a permission, and never allowed later.
type Denial struct {
	// Request is the first of the refused requests.
	*record.Request
	Kind diagnose.DenialKind
	// Repeats counts the requests that were refused in the same way, the first one included.
	Repeats        int
	ServiceAccount record.Ref
	// Pod is nil if the recording does not say which pod made the request.
	Pod *Object
	// Missing are the permissions that would have let the requests through.
	Missing []Permission
	// DuringShutdown is set if the pod once had the permissions, and lost them while it was being removed.
	DuringShutdown bool
	InLog          LogLine
}

// LogLine points at the line of a log that a denial was read from. It is zero for a denial from the audit log.
// Container counts from 1 in Recording.Containers, and Line counts from 1 in that container's Log.
type LogLine struct{ Container, Line int }

// Denials holds a release's denials, grouped by the Job or workload that the chart's author wrote.
type Denials struct {
	// Workloads are the keys of ByWorkload, in the order of their first denial.
	Workloads  []record.Ref
	ByWorkload map[record.Ref][]*Denial
	// ClearedPods holds the UIDs of the pods that had a transient denial: the request was allowed later, or its binding had
	// only just been created.
	ClearedPods map[string]bool
	// Unmapped is a write that admission refused because it did not know the CRD of the object's owner yet, so that it is
	// not known whether the write would have been allowed. It is nil if there is none.
	Unmapped *record.Request
}

// denialKey identifies a denial. Denials with the same key count as repeats of the first.
type denialKey struct {
	workload       record.Ref
	permission     Permission
	duringShutdown bool
}

// denialCollector builds Denials from the refused requests, in order of time.
type denialCollector struct {
	Denials
	rel *Release
	// firstOf has the first denial for each key. Its keys have no object name, so one denial covers all names.
	firstOf map[denialKey]*Denial
	// seenNames has the keys, with their object names, that have come up so far.
	seenNames       map[denialKey]bool
	unmappedAttempt diagnose.Attempt
}

func indexDenials(rel *Release) *Denials {
	collector := &denialCollector{
		Denials:   Denials{ByWorkload: map[record.Ref][]*Denial{}, ClearedPods: map[string]bool{}},
		rel:       rel,
		firstOf:   map[denialKey]*Denial{},
		seenNames: map[denialKey]bool{},
	}
	requests := rel.Requests
	var logLines []LogLine
	if !rel.Environment.Audit {
		requests, logLines = denialsInLogs(rel)
	}
	// The requester is the workload, not the ServiceAccount: a hook that has ended gains nothing from another's success.
	workloadUID := func(r *record.Request) string {
		if pod := rel.Objects.Pod(r.By.Pod); pod != nil {
			return pod.TopOwner().UID
		}
		return ""
	}
	for _, refused := range diagnose.Denials(requests, workloadUID) {
		var logLine LogLine
		if logLines != nil {
			logLine = logLines[refused.Index]
		}
		collector.consider(refused, logLine)
	}
	return &collector.Denials
}

// consider adds a refused request if it shows that one of the release's ServiceAccounts lacks a permission.
func (c *denialCollector) consider(refused diagnose.Denial, logLine LogLine) {
	serviceAccount, byServiceAccount := kube.ServiceAccountOfUser(refused.By.User)
	if !byServiceAccount || !c.rel.IsActor(refused.By) || refused.At.Before(c.rel.Since) {
		return
	}
	// Admission looks at the request's body, so a later success with another body does not clear its refusal.
	unmapped := refused.Kind == diagnose.OwnerKindUnmapped
	if refused.AllowedLater && (!refused.Admission || unmapped) {
		c.ClearedPods[refused.By.Pod] = true
		return
	}
	if unmapped {
		c.Unmapped = refused.Request
		c.unmappedAttempt = refused.Attempt
	} else if refused.Attempt == c.unmappedAttempt {
		c.Unmapped = nil // A retry of the write was denied for another reason, so its outcome is known.
	}
	if unmapped || refused.Kind == diagnose.OtherAdmission {
		return
	}
	pod := c.rel.Objects.Pod(refused.By.Pod)
	if pod != nil && !pod.BelongsToHook() && c.rel.isAboutFixture(refused.Request) {
		return // An operator is reconciling an object that exists only because the harness created it.
	}
	if c.rel.isMisledBySample(serviceAccount, refused.Request) {
		return
	}
	c.add(&Denial{
		Request: refused.Request, Kind: refused.Kind, Repeats: 1, ServiceAccount: serviceAccount, Pod: pod, InLog: logLine,
	})
}

// add records a denial, or counts it as a repetition of an earlier one.
func (c *denialCollector) add(d *Denial) {
	workload := c.rel.requesterOf(d)
	d.Missing = missingPermissions(c.rel, d)
	// A permission that nothing ever granted is missing no matter when the request came.
	neverGranted := func(p Permission) bool { return c.rel.RBAC().Granting(d.ServiceAccount, p) == nil }
	d.DuringShutdown = c.rel.wasShuttingDown(d, workload) && !slices.ContainsFunc(d.Missing, neverGranted)
	for i, permission := range d.Missing {
		if c.rel.isNamedAfterUsersResource(permission.Name) && neverGranted(permission) {
			d.Missing[i].Name = "" // the next user's object has another name
		}
	}

	key := denialKey{workload, PermissionFor(d.Request), d.DuringShutdown}
	isNewName := !c.seenNames[key]
	c.seenNames[key] = true
	key.permission.Name = ""
	if first := c.firstOf[key]; first != nil {
		first.Repeats++
		if isNewName {
			first.Missing = append(first.Missing, d.Missing...)
		}
		return
	}
	if c.rel.bindingWasTooNew(d, workload) {
		c.ClearedPods[d.By.Pod] = true
		return
	}
	c.firstOf[key] = d
	if len(c.ByWorkload[workload]) == 0 {
		c.Workloads = append(c.Workloads, workload)
	}
	c.ByWorkload[workload] = append(c.ByWorkload[workload], d)
}

// isAboutFixture reports whether a request's target, or an owner of it, is a bystander or a planted object.
func (rel *Release) isAboutFixture(r *record.Request) bool {
	return slices.ContainsFunc(append([]record.Ref{rel.Kinds.Target(r)}, r.Owners...), func(ref record.Ref) bool {
		return slices.ContainsFunc(rel.Objects.AllNamed(ref), (*Object).IsFixture)
	})
}

// requesterOf returns the Job or workload behind a denial. If that is not known, it returns the ServiceAccount.
func (rel *Release) requesterOf(d *Denial) record.Ref {
	if d.Pod != nil {
		return d.Pod.AuthoredRef()
	}
	if users := rel.UsedBy()[d.ServiceAccount]; len(users) == 1 {
		return rel.Manifests.InstalledRef(users[0])
	}
	return d.ServiceAccount
}

// wasShuttingDown reports whether a denied pod was already deleted, or the installer had begun to remove its permissions.
func (rel *Release) wasShuttingDown(d *Denial, workload record.Ref) bool {
	if d.Pod != nil && d.Pod.DeletionBegunBy(d.At) {
		return true
	}
	if rel.rendersHook(workload) {
		return d.Pod != nil && rel.hookWasAbandoned(d)
	}
	phase := rel.PhaseAt(d.At)
	uninstalling := phase != nil && (phase.Name == record.PhaseUninstall || phase.Name == record.PhaseSettle)
	return uninstalling && slices.ContainsFunc(rel.RBAC().GrantsOf(d.ServiceAccount), func(grant *Grant) bool {
		return !rel.RBAC().existedAt(grant, d.At)
	})
}

// hookWasAbandoned reports whether Helm had given up on a hook before its pod was denied. Such denials are reported by the
// check on a hook's ServiceAccount.
func (rel *Release) hookWasAbandoned(d *Denial) bool {
	phase := rel.PhaseAt(d.At)
	if rel.PhaseAt(d.Pod.TopOwner().Created.At) != phase {
		return true
	}
	return PhaseFailed(phase) && slices.ContainsFunc(rel.RBAC().GrantsOf(d.ServiceAccount), func(grant *Grant) bool {
		return rel.RBAC().existedAt(grant, d.Pod.Created.At) && !rel.RBAC().existedAt(grant, d.At)
	})
}

// bindingWasTooNew reports whether every missing permission was granted within bindingDelay of the denial.
func (rel *Release) bindingWasTooNew(d *Denial, workload record.Ref) bool {
	// A workload may start a moment before its bindings are created. A hook's bindings must exist first, because Helm
	// creates nothing further until the hook has ended.
	createdBy := d.At
	if !rel.rendersHook(workload) || !rel.Environment.Traits.RunsHooks {
		createdBy = d.At.Add(bindingDelay)
	}
	rbac := rel.RBAC()
	for _, permission := range d.Missing {
		newlyGrants := func(grant *Grant) bool {
			return grant.Allows(permission) && rbac.existedAt(grant, createdBy) && !rbac.existedAt(grant, d.At.Add(-bindingDelay))
		}
		if !slices.ContainsFunc(rbac.GrantsOf(d.ServiceAccount), newlyGrants) {
			return false
		}
	}
	return len(d.Missing) > 0
}

func (rel *Release) rendersHook(ref record.Ref) bool {
	m := rel.Manifests.Get(ref)
	return m != nil && m.Hook != nil
}

// missingPermissions returns the permissions that would have let a denied request through.
func missingPermissions(rel *Release, d *Denial) []Permission {
	permission := PermissionFor(d.Request)
	switch d.Kind {
	case diagnose.CannotBlockOwnerDeletion:
		return missingFinalizerPermissions(rel, d)
	case diagnose.Escalation:
		return escalatedPermissions(d.Request)
	case diagnose.CannotSetOwner:
		permission.Verb = "delete"
	}
	return []Permission{permission}
}

func missingFinalizerPermissions(rel *Release, d *Denial) []Permission {
	var missing []Permission
	for _, owner := range BlockedOwners(rel, d) {
		resource := rel.Kinds.Resource(owner)
		p := Permission{Verb: "update", Group: owner.Group, Resource: resource + "/finalizers", Name: owner.Name}
		if kind, known := rel.Kinds.Served(owner.Group, resource); !known || kind.Namespaced {
			p.Namespace = d.Namespace
		}
		// The refusal does not say which of several owners it is about, so an owner for which the ServiceAccount has the
		// permission is left out.
		if len(d.Owners) < 2 || rel.RBAC().Granting(d.ServiceAccount, p) == nil {
			missing = append(missing, p)
		}
	}
	return missing
}

// escalatedRule matches a rule as the API server prints it when it refuses an escalation.
var escalatedRule = regexp.MustCompile(
	`\{APIGroups:\[(.*?)\], Resources:\[(.*?)\],(?: ResourceNames:\[.*?\],)? Verbs:\[(.*?)\]\}`)

// escalatedPermissions returns the permissions that a request tried to grant without having them.
func escalatedPermissions(r *record.Request) []Permission {
	var permissions []Permission
	for _, match := range escalatedRule.FindAllStringSubmatch(strings.ReplaceAll(r.Message, `"`, ""), -1) {
		group, resources, verbs := match[1], match[2], match[3]
		for resource := range strings.FieldsSeq(resources) {
			for verb := range strings.FieldsSeq(verbs) {
				permissions = append(permissions, Permission{Verb: verb, Group: group, Resource: resource, Namespace: r.Namespace})
			}
		}
	}
	return permissions
}

// BlockedOwners returns the owners that a denied write named in its ownerReferences. If the request's body was not
// recorded, it returns the best guess: the owners in another write by the same ServiceAccount.
func BlockedOwners(rel *Release, d *Denial) []record.Ref {
	if len(d.Owners) > 0 {
		return d.Owners
	}
	for i := range rel.Requests {
		if r := &rel.Requests[i]; r.By.User == d.By.User && len(r.Owners) > 0 {
			return r.Owners
		}
	}
	return nil
}
