package assert

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// spread is how long a new binding may take to reach the authorizer, or to be
// created after the workload that needs it, on a busy machine.
const spread = 5 * time.Second

// denial is a refused request that stood, with its repetitions.
type denial struct {
	*record.Request
	repeats int
	account record.Ref
	pod     *object // may be nil
	// missing are the rights that would have let the request through.
	missing []right
	// late is set when the pod was already on its way out.
	late bool
	// where is set when it was read from a log.
	where Where
}

// denialIndex holds the denials by the Job or workload that the chart's author wrote.
type denialIndex struct {
	order []record.Ref
	of    map[record.Ref][]*denial
	// cleared are the pods with a denial that went away by itself.
	cleared map[string]bool
	// unmapped is a write that admission could not judge, and that never went through.
	unmapped *record.Request
}

const (
	blockRefusal    = "cannot set blockOwnerDeletion if"
	adoptRefusal    = "cannot set an ownerRef on a resource you can't delete"
	escalateRefusal = "attempting to grant RBAC permissions not currently held"
)

func (v *view) indexDenials() *denialIndex {
	x := &denialIndex{of: map[record.Ref][]*denial{}, cleared: map[string]bool{}}
	requests, places := v.Requests, []Where(nil)
	if !v.Environment.Audit {
		requests, places = v.denialsInLogs()
	}
	// That another pod of the same account got through later is no help to a hook that has ended.
	type attempt struct {
		user     string
		workload *object
		right
	}
	attemptOf := func(r *record.Request) attempt {
		if pod := v.pod(r.By.Pod); pod != nil {
			return attempt{r.By.User, pod.top(), rightOf(r)}
		}
		return attempt{r.By.User, nil, rightOf(r)}
	}
	lastAllowed := map[attempt]time.Time{}
	for i := range requests {
		if r := &requests[i]; r.Code != 401 && r.Code != 403 {
			lastAllowed[attemptOf(r)] = r.At
		}
	}
	type repeat struct {
		object record.Ref
		right
		late bool
	}
	seen := map[repeat]*denial{}
	lastNotFound := map[record.Actor]time.Time{}
	for i := range requests {
		r := &requests[i]
		if r.Code == 404 {
			lastNotFound[r.By] = r.At
		}
		account, isAccount := kube.Account(r.By.User)
		if r.Code != 403 || !isAccount || r.By.Party != record.PartyRelease || r.At.Before(v.since) || strings.HasPrefix(r.Resource, "selfsubject") {
			continue
		}
		// kubectl words a NotFound by looking whether the namespace exists.
		if r.Verb == "get" && r.Resource == "namespaces" && r.Group == "" && r.At.Sub(lastNotFound[r.By]) < 2*spread {
			continue
		}
		d := &denial{Request: r, account: account, pod: v.pod(r.By.Pod)}
		if lastAllowed[attemptOf(r)].After(r.At) && (!r.Admission || kube.Unmapped(*r)) {
			x.cleared[r.By.Pod] = true
			continue
		}
		if kube.Unmapped(*r) {
			x.unmapped = r
		} else if x.unmapped != nil && attemptOf(x.unmapped) == attemptOf(r) {
			x.unmapped = nil // it was judged after all
		}
		if r.Admission && !containsAny(r.Message, blockRefusal, adoptRefusal, escalateRefusal) {
			continue
		}
		object := v.requester(d)
		d.late = v.leaving(d, object)
		key := repeat{object, rightOf(r), d.late}
		key.name = ""
		if first := seen[key]; first != nil {
			first.repeats++
			continue
		}
		if d.missing = v.missingRights(d); v.spreading(d, object) {
			x.cleared[r.By.Pod] = true
			continue
		}
		if d.repeats = 1; places != nil {
			d.where = places[i]
		}
		seen[key] = d
		if len(x.of[object]) == 0 {
			x.order = append(x.order, object)
		}
		x.of[object] = append(x.of[object], d)
	}
	return x
}

// requester returns the Job or workload behind a denial, or else its account.
func (v *view) requester(d *denial) record.Ref {
	if d.pod != nil {
		return v.written(d.pod)
	}
	if users := v.users()[d.account]; len(users) == 1 {
		return v.landed(users[0])
	}
	return d.account
}

// leaving reports whether a request came from a pod that had been dismissed, or
// whose rights the uninstall had taken on its way to the workload.
func (v *view) leaving(d *denial, object record.Ref) bool {
	if d.pod != nil && dismissed(d.pod, d.At) {
		return true
	}
	phase := v.phaseAt(d.At)
	if m := v.manifest(object); m != nil && m.Hook != nil {
		// Helm has given up on the hook, and hook-serviceaccount tells of what follows.
		return d.pod != nil && (v.phaseAt(d.pod.top().Created.At) != phase || failed(phase) && slices.ContainsFunc(v.rbac().grantsOf(d.account), func(g *grant) bool {
			return v.lapsed(g, d.At) != nil && v.lapsed(g, d.pod.Created.At) == nil
		}))
	}
	if phase == nil || phase.Name != record.PhaseUninstall && phase.Name != record.PhaseSettle {
		return false
	}
	return slices.ContainsFunc(v.rbac().grantsOf(d.account), func(g *grant) bool { return v.lapsed(g, d.At) != nil })
}

// lapsed returns the binding or role of a grant that did not exist at a time, or nil.
func (v *view) lapsed(g *grant, at time.Time) *record.Ref {
	for _, ref := range []record.Ref{g.role, g.binding} {
		if (v.manifest(ref) != nil || v.latest(ref) != nil) && !v.existed(ref, at, at) {
			return &ref
		}
	}
	return nil
}

// spreading reports whether the rights were there and only new. A workload may
// also start a moment before them, but Helm waits for a hook before it goes on.
func (v *view) spreading(d *denial, object record.Ref) bool {
	until := d.At
	if m := v.manifest(object); m == nil || m.Hook == nil || !v.usesHelm() {
		until = d.At.Add(spread)
	}
	for _, r := range d.missing {
		if !slices.ContainsFunc(v.rbac().grantsOf(d.account), func(g *grant) bool {
			return g.allows(r) && v.lapsed(g, until) == nil && v.lapsed(g, d.At.Add(-spread)) != nil
		}) {
			return false
		}
	}
	return len(d.missing) > 0
}

var unheldRule = regexp.MustCompile(`\{APIGroups:\[(.*?)\], Resources:\[(.*?)\],(?: ResourceNames:\[.*?\],)? Verbs:\[(.*?)\]\}`)

func (v *view) missingRights(d *denial) []right {
	wanted := rightOf(d.Request)
	var all []right
	switch {
	case strings.Contains(d.Message, blockRefusal):
		for _, owner := range v.blockedOwners(d) {
			r := right{"update", owner.Group, v.resource(owner) + "/finalizers", d.Namespace, owner.Name}
			if kind, known := v.kinds[groupResource(owner.Group, v.resource(owner))]; known && !kind.Namespaced {
				r.namespace = ""
			}
			if len(d.Owners) < 2 || v.rbac().granting(d.account, r) == nil {
				all = append(all, r)
			}
		}
	case strings.Contains(d.Message, adoptRefusal):
		wanted.verb = "delete"
		all = append(all, wanted)
	case strings.Contains(d.Message, escalateRefusal):
		for _, rule := range unheldRule.FindAllStringSubmatch(d.Message, -1) {
			for _, resource := range strings.Fields(rule[2]) {
				for _, verb := range strings.Fields(rule[3]) {
					all = append(all, right{verb: unquote(verb), group: unquote(rule[1]), resource: unquote(resource), namespace: d.Namespace})
				}
			}
		}
	default:
		all = append(all, wanted)
	}
	return all
}

// blockedOwners returns the owners in a refused write. Where the body is not
// known, the owners of what else the account wrote are the best lead.
func (v *view) blockedOwners(d *denial) []record.Ref {
	if len(d.Owners) > 0 {
		return d.Owners
	}
	for i := range v.Requests {
		if r := &v.Requests[i]; r.By.User == d.By.User && len(r.Owners) > 0 {
			return r.Owners
		}
	}
	return nil
}

var (
	forbiddenLine = regexp.MustCompile(`User "(system:serviceaccount:[^"]+)" cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)
	blockedLine   = regexp.MustCompile(`([a-z0-9]+)(?:\.([a-z0-9.-]+))? "([^"]*)" is forbidden: ` + blockRefusal)
)

// denialsInLogs stands in for the audit log, with the refusals that the release's pods printed.
func (v *view) denialsInLogs() (requests []record.Request, places []Where) {
	for number := range v.Containers {
		c := &v.Containers[number]
		pod := v.pod(c.Pod)
		if pod == nil || pod.Party != record.PartyRelease {
			continue
		}
		account := accountOfPod(pod)
		for i, line := range c.Log {
			if !containsAny(line.Text, " cannot ") {
				continue
			}
			text := strings.ReplaceAll(line.Text, `\`, "")
			r := record.Request{At: lineTime(c, line), Code: 403, Message: text, By: record.Actor{Party: record.PartyRelease, Pod: c.Pod}}
			if m := forbiddenLine.FindStringSubmatch(text); m != nil {
				r.By.User, r.Verb, r.Group, r.Namespace = m[1], m[2], m[4], m[5]
				r.Resource, r.Subresource, _ = strings.Cut(m[3], "/")
			} else if m := blockedLine.FindStringSubmatch(text); m != nil {
				r.By.User = kube.User(account)
				r.Verb, r.Resource, r.Group, r.Name, r.Namespace, r.Admission = "create", m[1], m[2], m[3], pod.Namespace, true
			} else {
				continue
			}
			requests, places = append(requests, r), append(places, Where{Container: number + 1, Line: i + 1})
		}
	}
	return requests, places
}
