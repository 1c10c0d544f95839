package index

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var start = time.Unix(1_800_000_000, 0)

func made(kind schema.GroupKind, name string, party record.Party, release, state string) record.Object {
	return record.Object{
		Ref: kube.RefTo(kind, "test-x7k2q", name), UID: name, Party: party, Release: release,
		Created: record.Act{At: start}, State: json.RawMessage(state),
	}
}

func TestEachReleaseHasItsOwnSurvivors(t *testing.T) {
	rec := &record.Recording{
		Release:    record.Release{Name: "shop", Namespace: "test-x7k2q"},
		Neighbours: []record.Release{{Name: "shop-2", Namespace: "test-x7k2q"}, {Name: "shop-3", Namespace: "test-x7k2q"}},
		Phases:     []record.Phase{{Name: record.PhaseUninstall}},
		Objects: []record.Object{
			made(kube.PVC, "data", record.PartyRelease, "test-x7k2q/shop", `{}`),
			made(kube.Secret, "held", record.PartyNeighbour, "test-x7k2q/shop-2",
				`{"metadata":{"deletionTimestamp":"2027-01-15T08:00:00Z","finalizers":["a/b"]}}`),
			made(kube.Secret, "other", record.PartyNeighbour, "test-x7k2q/shop-3", `{}`),
		},
	}
	l := New(rec)
	for want, rel := range map[string]*Release{
		fmt.Sprint(RetainedStorage, " data"):  l.Open(&rec.Release, record.PartyRelease),
		fmt.Sprint(StuckOnFinalizer, " held"): l.Open(&rec.Neighbours[0], record.PartyNeighbour),
	} {
		var got []string
		for hold, survivors := range rel.Survivors() {
			for _, s := range survivors {
				got = append(got, fmt.Sprint(hold, " ", s.Name))
			}
		}
		if !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %q, want %q", rel.Name, got, want)
		}
	}
}

func TestARingOfOwnersEnds(t *testing.T) {
	a, b := made(kube.Secret, "a", "", "", `{}`), made(kube.Secret, "b", "", "", `{}`)
	a.Parent, a.Link, b.Parent, b.Link = "b", record.LinkOwner, "a", record.LinkOwner
	if chain := New(&record.Recording{Objects: []record.Object{a, b}}).Objects.ByUID("a").OriginChain(); len(chain) != 2 {
		t.Errorf("the chain has %d links", len(chain))
	}
}

func TestPortableRefHoldsInTheNextRun(t *testing.T) {
	l := New(&record.Recording{
		Release:    record.Release{Name: "shop", Namespace: "test-x7k2q", RandomWords: []string{"adm"}},
		Neighbours: []record.Release{{Namespace: "shop"}},
		Objects:    []record.Object{made(kube.Secret, "token-b4z9d", "", "", `{"metadata":{"generateName":"token-"}}`)},
	})
	for name, want := range map[string]string{
		"shop-admin": "shop-admin", "data-adm-0": "data-*-0", "shop-test-x7k2q": "shop-*",
		"token-b4z9d": "token-*", "pvc-0a1b2c3d-0000-4000-8000-0123456789ab": "pvc-*",
	} {
		if got := l.PortableRef(kube.RefTo(kube.Secret, "test-x7k2q", name)); got != kube.RefTo(kube.Secret, "*", want) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestOnlyAnOlderRecordingIsJudgedByNames(t *testing.T) {
	rec := &record.Recording{
		Environment: record.Environment{Cluster: "embedded", Installer: "template"},
		Gaps:        []record.Gap{{Message: "used a stand-in"}},
	}
	l := New(rec)
	env := l.Environment
	asEmbedded := !env.Capabilities.ServiceNetwork && env.Capabilities.RoomyNodes
	if !asEmbedded || env.Traits.RunsHooks || l.Gaps[0].Kind != record.GapStandIn {
		t.Errorf("got %+v and %+v", env, l.Gaps)
	}
	rec.Environment.Capabilities = record.Capabilities{Known: true, ServiceNetwork: true}
	if l = New(rec); l.Environment.Capabilities != rec.Environment.Capabilities || l.Gaps[0].Kind != "" {
		t.Errorf("got %+v and %+v", l.Environment, l.Gaps)
	}
}

func TestResourceOfAKindThatWasNotServed(t *testing.T) {
	kinds := New(&record.Recording{Kinds: []record.Kind{{Group: "example.com", Kind: "Mouse", Resource: "mice"}}}).Kinds
	for kind, want := range map[schema.GroupKind]string{
		kube.NetworkPolicy:                    "networkpolicies",
		{Group: "example.com", Kind: "Mouse"}: "mice",
	} {
		if got := kinds.Resource(kube.RefTo(kind, "", "a")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRenderedBindings(t *testing.T) {
	var objects []*unstructured.Unstructured
	for _, text := range []string{
		`{kind: Role, metadata: {name: cleaner}, rules: [
			{apiGroups: [""], resources: [configmaps], verbs: ["*"]},
			{apiGroups: [""], resources: [secrets], verbs: [delete], resourceNames: [token]}]}`,
		`{kind: RoleBinding, roleRef: {kind: Role, name: cleaner}, subjects: [{kind: ServiceAccount, name: hook}]}`,
		`{kind: ClusterRoleBinding, metadata: {namespace: ignored}, roleRef: {kind: ClusterRole, name: cluster-admin},
			subjects: [{kind: User, name: "system:serviceaccount:shop:operator"}]}`,
	} {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			t.Fatal(err)
		}
		object.SetAPIVersion("rbac.authorization.k8s.io/v1")
		objects = append(objects, object)
	}
	bindings := RenderedBindings(objects, "shop")
	hook := bindings.ByName["hook"][0]
	operator := bindings.ByName["operator"][0]
	configMaps := schema.GroupResource{Resource: "configmaps"}
	secrets := schema.GroupResource{Resource: "secrets"}
	for fact, holds := range map[string]bool{
		"the hook may delete any ConfigMap":   hook.AllowsOnAll(configMaps, "delete"),
		"the hook may delete one Secret":      hook.AllowsOnSome(secrets, "delete") && !hook.AllowsOnAll(secrets, "delete"),
		"the hook may read no Secret":         !hook.AllowsOnSome(secrets, "get", "list"),
		"the hook is kept to its namespace":   hook.AppliesIn("shop") && !hook.AppliesIn("other"),
		"the operator may do all, everywhere": operator.Allows(Permission{Verb: "delete", Resource: "secrets", Namespace: "other"}),
	} {
		if !holds {
			t.Errorf("it is false that %s", fact)
		}
	}
}
