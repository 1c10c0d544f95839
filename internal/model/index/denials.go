package index

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// spread is how long a new binding may take to reach the authorizer, or to be
// created after the workload that needs it, on a busy machine.
const spread = 5 * time.Second

// Denial is a refused request that stood, with its repetitions.
type Denial struct {
	*record.Request
	Repeats        int
	ServiceAccount record.Ref
	Pod            *Object // may be nil
	// Missing are the rights that would have let the request through.
	Missing []Permission
	// Late is set when the pod was on its way out, and had had the rights.
	DuringShutdown bool
	InLog          LogLine
}

// LogLine counts from 1 in Recording.Containers and its Log. It is zero for what no log told.
type LogLine struct{ Container, Line int }

// Denials holds the denials by the Job or workload that the chart's author wrote.
type Denials struct {
	Workloads  []record.Ref
	ByWorkload map[record.Ref][]*Denial
	// Cleared are the pods with a denial that went away by itself.
	ClearedPods map[string]bool
	// Unmapped is a write that admission could not judge, and that never went through.
	Unmapped *record.Request
}

// The words of the admission plugins that refuse for want of a right.
const (
	BlockRefusal    = "cannot set blockOwnerDeletion if"
	AdoptRefusal    = "cannot set an ownerRef on a resource you can't delete"
	EscalateRefusal = "attempting to grant RBAC permissions not currently held"
)

func indexDenials(rel *Release) *Denials {
	x := &Denials{ByWorkload: map[record.Ref][]*Denial{}, ClearedPods: map[string]bool{}}
	requests, places := rel.Requests, []LogLine(nil)
	if !rel.Environment.Audit {
		requests, places = denialsInLogs(rel)
	}
	// That another pod of the same account got through later is no help to a hook that has ended.
	type attempt struct {
		user     string
		workload *Object
		Permission
	}
	attemptOf := func(r *record.Request) attempt {
		if pod := rel.Objects.Pod(r.By.Pod); pod != nil {
			return attempt{r.By.User, pod.TopOwner(), PermissionFor(r)}
		}
		return attempt{r.By.User, nil, PermissionFor(r)}
	}
	lastAllowed := map[attempt]time.Time{}
	for i := range requests {
		if r := &requests[i]; r.Code != 401 && r.Code != 403 {
			lastAllowed[attemptOf(r)] = r.At
		}
	}
	type repeat struct {
		object record.Ref
		Permission
		late bool
	}
	seen, named := map[repeat]*Denial{}, map[repeat]bool{}
	lastNotFound := map[record.Actor]time.Time{}
	for i := range requests {
		r := &requests[i]
		if r.Code == 404 {
			lastNotFound[r.By] = r.At
		}
		account, isAccount := kube.ServiceAccountOfUser(r.By.User)
		if r.Code != 403 || !isAccount || !rel.IsActor(r.By) || r.At.Before(rel.Since) || strings.HasPrefix(r.Resource, "selfsubject") {
			continue
		}
		// kubectl words a NotFound by looking whether the namespace exists.
		if r.Verb == "get" && r.Resource == "namespaces" && r.Group == "" && r.At.Sub(lastNotFound[r.By]) < 2*spread {
			continue
		}
		if fallback := attemptOf(r); r.Verb == "get" && kube.OpensPodStream(*r) {
			if fallback.Verb = "create"; !lastAllowed[fallback].Before(r.At) {
				continue
			}
		}
		d := &Denial{Request: r, ServiceAccount: account, Pod: rel.Objects.Pod(r.By.Pod)}
		if lastAllowed[attemptOf(r)].After(r.At) && (!r.Admission || kube.OwnerKindUnmapped(*r)) {
			x.ClearedPods[r.By.Pod] = true
			continue
		}
		if kube.OwnerKindUnmapped(*r) {
			x.Unmapped = r
		} else if x.Unmapped != nil && attemptOf(x.Unmapped) == attemptOf(r) {
			x.Unmapped = nil // it was judged after all
		}
		if r.Admission && !prose.Mentions(r.Message, BlockRefusal, AdoptRefusal, EscalateRefusal) {
			continue
		}
		object := requester(rel, d)
		if d.Missing = missingRights(rel, d); d.Pod != nil && !d.Pod.BelongsToHook() && aboutInert(rel, r) {
			continue
		}
		// A right that nothing ever granted is missing whenever the request came.
		d.DuringShutdown = leaving(rel, d, object) && !slices.ContainsFunc(d.Missing, func(r Permission) bool { return rel.RBAC().Granting(account, r) == nil })
		key := repeat{object, PermissionFor(r), d.DuringShutdown}
		newName := !named[key]
		named[key], key.Name = true, ""
		if first := seen[key]; first != nil {
			if first.Repeats++; newName {
				first.Missing = append(first.Missing, d.Missing...)
			}
			continue
		}
		if spreading(rel, d, object) {
			x.ClearedPods[r.By.Pod] = true
			continue
		}
		if d.Repeats = 1; places != nil {
			d.InLog = places[i]
		}
		seen[key] = d
		if len(x.ByWorkload[object]) == 0 {
			x.Workloads = append(x.Workloads, object)
		}
		x.ByWorkload[object] = append(x.ByWorkload[object], d)
	}
	return x
}

// aboutInert reports whether a request is an operator's work on an object that the harness made up.
func aboutInert(rel *Release, r *record.Request) bool {
	return slices.ContainsFunc(append([]record.Ref{rel.Kinds.Target(r)}, r.Owners...), func(ref record.Ref) bool {
		return slices.ContainsFunc(rel.Objects.AllNamed(ref), (*Object).IsFixture)
	})
}

// requester returns the Job or workload behind a denial, or else its account.
func requester(rel *Release, d *Denial) record.Ref {
	if d.Pod != nil {
		return d.Pod.AuthoredRef()
	}
	if users := rel.UsedBy()[d.ServiceAccount]; len(users) == 1 {
		return rel.Manifests.InstalledRef(users[0])
	}
	return d.ServiceAccount
}

// leaving reports whether a request came from a pod that had been dismissed, or
// whose rights the uninstall had taken on its way to the workload.
func leaving(rel *Release, d *Denial, object record.Ref) bool {
	if d.Pod != nil && d.Pod.DeletionBegunBy(d.At) {
		return true
	}
	phase := rel.PhaseAt(d.At)
	if m := rel.Manifests.Get(object); m != nil && m.Hook != nil {
		// Helm has given up on the hook, and hook-serviceaccount tells of what follows.
		return d.Pod != nil && (rel.PhaseAt(d.Pod.TopOwner().Created.At) != phase || PhaseFailed(phase) && slices.ContainsFunc(rel.RBAC().GrantsOf(d.ServiceAccount), func(g *Grant) bool {
			return rel.RBAC().MissingAt(g, d.At) != nil && rel.RBAC().MissingAt(g, d.Pod.Created.At) == nil
		}))
	}
	if phase == nil || phase.Name != record.PhaseUninstall && phase.Name != record.PhaseSettle {
		return false
	}
	return slices.ContainsFunc(rel.RBAC().GrantsOf(d.ServiceAccount), func(g *Grant) bool { return rel.RBAC().MissingAt(g, d.At) != nil })
}

// spreading reports whether the rights were there and only new. A workload may
// also start a moment before them, but Helm waits for a hook before it goes on.
func spreading(rel *Release, d *Denial, object record.Ref) bool {
	until := d.At
	if m := rel.Manifests.Get(object); m == nil || m.Hook == nil || !rel.Environment.Traits.RunsHooks {
		until = d.At.Add(spread)
	}
	for _, r := range d.Missing {
		if !slices.ContainsFunc(rel.RBAC().GrantsOf(d.ServiceAccount), func(g *Grant) bool {
			return g.Allows(r) && rel.RBAC().MissingAt(g, until) == nil && rel.RBAC().MissingAt(g, d.At.Add(-spread)) != nil
		}) {
			return false
		}
	}
	return len(d.Missing) > 0
}

var unheldRule = regexp.MustCompile(`\{APIGroups:\[(.*?)\], Resources:\[(.*?)\],(?: ResourceNames:\[.*?\],)? Verbs:\[(.*?)\]\}`)

func missingRights(rel *Release, d *Denial) []Permission {
	wanted := PermissionFor(d.Request)
	var all []Permission
	switch {
	case strings.Contains(d.Message, BlockRefusal):
		for _, owner := range BlockedOwners(rel, d) {
			r := Permission{"update", owner.Group, rel.Kinds.Resource(owner) + "/finalizers", d.Namespace, owner.Name}
			if kind, known := rel.Kinds.Served(owner.Group, rel.Kinds.Resource(owner)); known && !kind.Namespaced {
				r.Namespace = ""
			}
			if len(d.Owners) < 2 || rel.RBAC().Granting(d.ServiceAccount, r) == nil {
				all = append(all, r)
			}
		}
	case strings.Contains(d.Message, AdoptRefusal):
		wanted.Verb = "delete"
		all = append(all, wanted)
	case strings.Contains(d.Message, EscalateRefusal):
		unquoted := strings.NewReplacer(`"`, "").Replace
		for _, rule := range unheldRule.FindAllStringSubmatch(d.Message, -1) {
			for _, resource := range strings.Fields(unquoted(rule[2])) {
				for _, verb := range strings.Fields(unquoted(rule[3])) {
					all = append(all, Permission{Verb: verb, Group: unquoted(rule[1]), Resource: resource, Namespace: d.Namespace})
				}
			}
		}
	default:
		all = append(all, wanted)
	}
	return all
}

// BlockedOwners returns the owners in a refused write. Where the body is not
// known, the owners of what else the account wrote are the best lead.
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

var (
	forbiddenLine = regexp.MustCompile(`User "(system:serviceaccount:[^"]+)" cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)
	blockedLine   = regexp.MustCompile(`([a-z0-9]+)(?:\.([a-z0-9.-]+))? "([^"]*)" is forbidden: ` + BlockRefusal)
)

// denialsInLogs stands in for the audit log, with the refusals that the release's pods printed.
func denialsInLogs(rel *Release) (requests []record.Request, places []LogLine) {
	for number := range rel.Containers {
		c := Container{&rel.Containers[number], number + 1}
		pod := rel.Objects.Pod(c.Pod)
		if pod == nil || !rel.Owns(pod) {
			continue
		}
		account := pod.ServiceAccount()
		for i, line := range c.Log {
			if !strings.Contains(line.Text, " cannot ") {
				continue
			}
			text := strings.ReplaceAll(line.Text, `\`, "")
			r := record.Request{At: c.TimeOf(line), Code: 403, Message: text, By: record.Actor{Party: pod.Party, Release: pod.Release, Pod: c.Pod}}
			if m := forbiddenLine.FindStringSubmatch(text); m != nil {
				r.By.User, r.Verb, r.Group, r.Namespace = m[1], m[2], m[4], m[5]
				r.Resource, r.Subresource, _ = strings.Cut(m[3], "/")
			} else if m := blockedLine.FindStringSubmatch(text); m != nil {
				r.By.User = kube.UserNameOf(account)
				r.Verb, r.Resource, r.Group, r.Name, r.Namespace, r.Admission = "create", m[1], m[2], m[3], pod.Namespace, true
			} else {
				continue
			}
			requests, places = append(requests, r), append(places, LogLine{Container: c.Number, Line: i + 1})
		}
	}
	return requests, places
}
