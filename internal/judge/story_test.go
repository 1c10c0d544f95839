package judge_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// story builds a small recording of the release "shop" in the namespace
// "tenant". The install runs from second 1 to 10 and the uninstall from 20 to 30.
type story struct {
	record.Recording
	objects []*record.Object
	// rendersNothing keeps a story without manifests as it is. Otherwise it gets a harmless one.
	rendersNothing bool
}

const never = 0

var helm = record.Actor{User: record.UserInstaller, Party: record.PartyRelease}

func at(second float64) time.Time {
	if second == never {
		return time.Time{}
	}
	return time.Unix(1_800_000_000, 0).Add(time.Duration(second * float64(time.Second)))
}

func newStory() *story {
	s := &story{Recording: record.Recording{
		Version: record.Version, Scenario: "shop", Start: time.Unix(1_800_000_000, 0), End: at(40),
		Environment: record.Environment{Cluster: "kind", Installer: "helm", Audit: true},
		Release:     record.Release{Name: "shop", Namespace: "tenant", ContextNamespace: "tenant", Files: map[string]string{}},
		Phases: []record.Phase{
			{Name: record.PhaseInstall, Start: at(1), End: at(10)},
			{Name: record.PhaseUninstall, Start: at(20), End: at(30)},
			{Name: record.PhaseSettle, Start: at(30), End: at(40)},
		},
	}}
	return s
}

var clusterScoped = []string{"Namespace", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "PersistentVolume",
	"StorageClass", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService", "ClusterIssuer"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *story) parse(text string) (record.Ref, metav1.ObjectMeta, json.RawMessage) {
	text = strings.NewReplacer("{{ .Release.Name }}", s.Release.Name, "{{ .Release.Namespace }}", s.Release.Namespace).Replace(text)
	body := must(yaml.YAMLToJSON([]byte(text)))
	var head metav1.PartialObjectMetadata
	must(0, json.Unmarshal(body, &head))
	ref := record.Ref{Group: head.GroupVersionKind().Group, Kind: head.Kind, Namespace: head.Namespace,
		Name: head.Name + head.GenerateName}
	s.serve(ref.Group, ref.Kind)
	return ref, head.ObjectMeta, body
}

func (s *story) serve(group, kind string) record.Kind {
	served := record.Kind{Group: group, Kind: kind, Resource: strings.ToLower(kind) + "s",
		Namespaced: !slices.Contains(clusterScoped, kind)}
	if !slices.Contains(s.Kinds, served) {
		s.Kinds = append(s.Kinds, served)
	}
	return served
}

// render adds a template of one object to the chart.
func (s *story) render(text string) record.Manifest {
	ref, meta, body := s.parse(text)
	file := fmt.Sprintf("templates/%s-%s.yaml", strings.ToLower(ref.Kind), ref.Name)
	m := record.Manifest{Ref: ref, Namespaced: !slices.Contains(clusterScoped, ref.Kind), Body: body,
		Source: record.Source{File: file, Line: strings.Count(text[:strings.Index(text, "kind:")], "\n") + 1}}
	if events := meta.Annotations["helm.sh/hook"]; events != "" {
		m.Hook = &record.Hook{Events: strings.Split(events, ",")}
		m.Hook.Weight, _ = strconv.Atoi(meta.Annotations["helm.sh/hook-weight"])
		if policies := meta.Annotations["helm.sh/hook-delete-policy"]; policies != "" {
			m.Hook.DeletePolicies = strings.Split(policies, ",")
		}
	}
	s.Release.Manifests, s.Release.Files[file] = append(s.Release.Manifests, m), text
	return m
}

// install renders an object and has Helm create and delete it.
func (s *story) install(text string, created, deleted float64) *record.Object {
	s.render(text)
	return s.object(text, created, deleted)
}

// object adds a life without a template.
func (s *story) object(text string, created, deleted float64) *record.Object {
	ref, _, body := s.parse(text)
	if ref.Namespace == "" && !slices.Contains(clusterScoped, ref.Kind) {
		ref.Namespace = s.Release.ContextNamespace
	}
	o := &record.Object{Ref: ref, UID: fmt.Sprint("uid-", len(s.objects)), Party: record.PartyRelease, State: body,
		Created: record.Act{At: at(created), By: helm}}
	if deleted != never {
		o.Deleted, o.Gone = record.Act{At: at(deleted), By: helm}, at(deleted)
	}
	s.objects = append(s.objects, o)
	return o
}

func (s *story) child(parent *record.Object, link record.Link, text string, created, deleted float64) *record.Object {
	o := s.object(text, created, deleted)
	o.Parent, o.Link, o.Party, o.Created.By, o.Deleted.By = parent.UID, link, parent.Party, record.Actor{}, record.Actor{}
	return o
}

func (s *story) foreign(party record.Party, text string, deleted float64, by record.Actor) *record.Object {
	o := s.object(text, 0.5, deleted)
	o.Party, o.Created.By, o.Deleted.By = party, record.Actor{User: record.UserHarness, Party: party}, by
	return o
}

// set merges top-level fields, given as YAML, into an object's state.
func set(o *record.Object, text string) {
	var state map[string]any
	must(0, json.Unmarshal(o.State, &state))
	must(0, yaml.Unmarshal([]byte(text), &state))
	o.State = must(json.Marshal(state))
}

// pod gives a Job or workload a pod in a phase, which goes when its owner does.
func (s *story) pod(owner *record.Object, phase string) *record.Object {
	var workload struct {
		Spec struct {
			Template struct{ Spec json.RawMessage }
		}
	}
	must(0, owner.Decode(&workload))
	text := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, namespace: %s}, spec: %s, status: {phase: %s}}",
		owner.Name, len(s.objects), owner.Namespace, workload.Spec.Template.Spec, phase)
	pod := s.child(owner, record.LinkOwner, text, never, never)
	pod.Created.At, pod.Deleted.At, pod.Gone = owner.Created.At.Add(time.Millisecond), owner.Deleted.At, owner.Gone
	return pod
}

// ran records one attempt of a pod's container "main". Its pointer is good until the next call.
func (s *story) ran(pod *record.Object, exit int, log ...string) *record.Container {
	c := record.Container{Pod: pod.UID, Name: "main", Image: "tools:1", ExitCode: exit, Started: pod.Created.At,
		Finished: pod.Created.At.Add(time.Second)}
	for _, text := range log {
		c.Log = append(c.Log, record.Line{At: pod.Created.At.Add(time.Second / 2), Text: text})
	}
	s.Containers = append(s.Containers, c)
	return &s.Containers[len(s.Containers)-1]
}

func actor(pod *record.Object) record.Actor {
	var state struct {
		Spec struct{ ServiceAccountName string }
	}
	must(0, pod.Decode(&state))
	return record.Actor{User: "system:serviceaccount:" + pod.Namespace + ":" + state.Spec.ServiceAccountName, Party: pod.Party,
		Pod: pod.UID, Agent: "kubectl/v1.34.3"}
}

// ask records a pod's request about "Kind" or "Kind/name". Its pointer is good until the next call.
func (s *story) ask(pod *record.Object, second float64, code int, verb, about string) *record.Request {
	kind, name, _ := strings.Cut(about, "/")
	served := s.serve("", kind)
	r := record.Request{At: at(second), By: actor(pod), Verb: verb, Resource: served.Resource, Name: name, Code: code}
	if served.Namespaced {
		r.Namespace = s.Release.Namespace
	}
	s.Requests = append(s.Requests, r)
	return &s.Requests[len(s.Requests)-1]
}

func (s *story) warn(o *record.Object, reason, message string) {
	s.Events = append(s.Events, record.Event{At: o.Created.At, Object: o.Ref, UID: o.UID, Warning: true, Reason: reason,
		Message: message})
}

func (s *story) fail(name record.PhaseName, message string) { s.Phase(name).Error = message }

func (s *story) recording() *record.Recording {
	if len(s.Release.Manifests) == 0 && !s.rendersNothing {
		s.render(core("ConfigMap", "harmless", "", ""))
	}
	rec := s.Recording
	for _, o := range s.objects {
		rec.Objects = append(rec.Objects, *o)
	}
	slices.SortStableFunc(rec.Requests, func(a, b record.Request) int { return a.At.Compare(b.At) })
	return &rec
}

// probe adds a probe's lifecycle, in a namespace of its own.
func (s *story) probe(name record.Probe, tell func(*story)) {
	p := newStory()
	p.Probe, p.Release.Namespace, p.Release.ContextNamespace = name, "probed", "probed"
	tell(p)
	s.Probes = append(s.Probes, p.recording())
}

// doc writes a template. The annotations are lines without indentation.
func doc(apiVersion, kind, name, annotations, rest string) string {
	text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n", apiVersion, kind, name)
	if !slices.Contains(clusterScoped, kind) {
		text += "  namespace: {{ .Release.Namespace }}\n"
	}
	if annotations != "" {
		text += "  annotations:\n    " + strings.ReplaceAll(annotations, "\n", "\n    ") + "\n"
	}
	return text + rest
}

func core(kind, name, annotations, rest string) string {
	return doc("v1", kind, name, annotations, rest)
}

func hook(event string, weight int) string {
	const policy = "helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded"
	return fmt.Sprintf("helm.sh/hook: %s\nhelm.sh/hook-weight: \"%d\"\n%s", event, weight, policy)
}

// runner writes a Job or workload; spec is further lines of its pod's spec.
func runner(kind, name, annotations, account, command, spec string) string {
	apiVersion := map[bool]string{true: "batch/v1", false: "apps/v1"}[kind == "Job"]
	return doc(apiVersion, kind, name, annotations, fmt.Sprintf(`spec:
  template:
    spec:
      serviceAccountName: %s
      containers:
        - name: main
          image: tools:1
          args:
            - |
              %s
      %s
`, account, command, spec))
}

const rbacVersion = "rbac.authorization.k8s.io/v1"

func rule(resources, verbs string) string {
	return fmt.Sprintf("rules:\n  - apiGroups: [\"\"]\n    resources: [%s]\n    verbs: [%s]\n", resources, verbs)
}

func binding(name, annotations, namespace string) string {
	return doc(rbacVersion, "RoleBinding", name, annotations,
		fmt.Sprintf("roleRef: {kind: Role, name: %s}\nsubjects:\n  - kind: ServiceAccount\n    name: %s\n    namespace: %s\n", name,
			name, namespace))
}

// rights installs an account with a Role and a binding, all of one name.
func (s *story) rights(name, annotations, rules string, created, deleted float64) {
	s.install(core("ServiceAccount", name, annotations, ""), created, deleted)
	s.install(doc(rbacVersion, "Role", name, annotations, rules), created, deleted)
	s.install(binding(name, annotations, "{{ .Release.Namespace }}"), created, deleted)
}

// cleanup runs a post-delete hook from second 22 to 25 and returns its pod, which has no container yet.
func (s *story) cleanup(rules, command, phase string) *record.Object {
	s.rights("cleanup", hook("post-delete", -1), rules, 21, 26)
	return s.pod(s.install(runner("Job", "cleanup", hook("post-delete", 0), "cleanup", command, ""), 22, 25), phase)
}

// operator runs a Deployment from second 3 to 21 and returns its pod.
func (s *story) operator(rules string) *record.Object {
	s.rights("operator", "", rules, 2, 22)
	return s.pod(s.install(runner("Deployment", "operator", "", "operator", "reconcile", ""), 3, 21), "Running")
}

func labelled(kind, name, labels string) string {
	return core(kind, name, "", "  labels: {"+labels+"}\n")
}

// under makes the story's installer "flux" or "argocd", or any other that the catalog has.
func (s *story) under(installer string) { s.Environment.Installer = installer }

// addPhase adds a phase at its place in time.
func (s *story) addPhase(phase record.Phase) {
	s.Phases = append(s.Phases, phase)
	slices.SortStableFunc(s.Phases, func(a, b record.Phase) int { return a.Start.Compare(b.Start) })
}

// upgrade adds an upgrade from second 11 to 15.
func (s *story) upgrade() {
	s.addPhase(record.Phase{Name: record.PhaseUpgrade, Start: at(11), End: at(15)})
}

// reinstall adds an install from second 41 to 50, which fails if failure is not empty.
func (s *story) reinstall(release, failure string) {
	s.addPhase(record.Phase{
		Name: record.PhaseReinstall, Release: release, Namespace: s.Release.Namespace, Start: at(41), End: at(50), Error: failure,
	})
}

// inProbe returns a story in which a probe's lifecycle is told.
func inProbe(name record.Probe, tell func(*story)) func(*story) {
	return func(s *story) { s.probe(name, tell) }
}
