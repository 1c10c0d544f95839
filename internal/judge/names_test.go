package judge_test

import (
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestLongName(t *testing.T) {
	longName := strings.Repeat("a", 53)
	long := func(tell func(*story)) func(*story) {
		return inProbe(record.ProbeLongName, func(s *story) {
			s.Release.Name = longName
			tell(s)
		})
	}
	refusesHook := func(event string) func(*story) {
		return long(func(s *story) {
			const refusal = "must be no more than 63 characters"
			s.fail(record.PhaseUninstall, refusal)
			m := s.render(runner("Job", "{{ .Release.Name }}-close-the-shop", hook(event, 0), "default", "true", ""))
			s.Requests = append(s.Requests, record.Request{
				At: at(22), By: helm, Verb: "create", Group: "batch", Resource: "jobs", Namespace: "probed", Name: m.Name,
				Code: 422, Message: refusal,
			})
		})
	}
	job := "long-name Job/" + longName + "-close-the-shop"
	tell(t, []tale{
		{
			name:  "a pre-delete hook",
			tell:  refusesHook("pre-delete"),
			want:  lines{"error " + job},
			codes: "cannot-uninstall",
			says:  lines{"can never be uninstalled. The uninstall failed because", `| trunc 48 | trimSuffix "-" }}-close-the-shop`},
		},
		{name: "a post-delete hook", tell: refusesHook("post-delete"), want: lines{"warning " + job}, codes: "no-cleanup"},
		{
			name: "a post-delete hook under Argo CD",
			tell: func(s *story) {
				refusesHook("post-delete")(s)
				s.Probes[0].Environment.Installer = catalog.ArgoCD
			},
			want:  lines{"error " + job},
			codes: "cannot-uninstall",
		},
		{
			name:  "the install",
			tell:  long(func(s *story) { s.fail(record.PhaseInstall, "a label is too long") }),
			want:  lines{"warning long-name Release/" + longName},
			codes: "cannot-install",
		},
		{
			name: "two names become one",
			tell: long(func(s *story) {
				s.render(core("ConfigMap", longName, "", ""))
				s.render(core("ConfigMap", longName, "", ""))
			}),
			want:  lines{"error long-name ConfigMap/" + longName},
			codes: "collides",
		},
		{
			name: "and the name that is left is invalid",
			tell: long(func(s *story) {
				s.render(core("ConfigMap", longName+"-", "", ""))
				s.render(core("ConfigMap", longName+"-", "", ""))
				s.fail(record.PhaseInstall, `ConfigMap "`+longName+`-" is invalid: metadata.name: Invalid value`)
			}),
			want:  lines{"warning long-name ConfigMap/" + longName + "-"},
			omits: lines{"step failed"},
		},
		{
			name: "and the install fails on that",
			tell: long(func(s *story) {
				s.render(core("ConfigMap", longName, "", ""))
				s.render(core("ConfigMap", longName, "", ""))
				refusal := `configmaps "` + longName + `" already exists`
				s.fail(record.PhaseInstall, refusal)
				s.Requests = append(s.Requests, record.Request{
					At: at(2), By: helm, Verb: "create", Resource: "configmaps", Namespace: "tenant", Name: longName, Code: 409,
					Message: refusal,
				})
			}),
			want: lines{"warning long-name ConfigMap/" + longName},
		},
	})
}

// withNeighbours tells of two more releases that render the same templates. Their installs fail unless refusal is empty.
func withNeighbours(s *story, refusal string, texts ...string) {
	for _, other := range []record.Release{{Name: "shop-2", Namespace: "probed"}, {Name: "shop", Namespace: "far"}} {
		neighbour := newStory()
		neighbour.Release.Name, neighbour.Release.Namespace = other.Name, other.Namespace
		for _, text := range texts {
			neighbour.render(text)
		}
		s.Neighbours = append(s.Neighbours, neighbour.Release)
		s.addPhase(record.Phase{
			Name: record.PhaseNeighbour, Release: other.Name, Namespace: other.Namespace, Start: at(11), End: at(12), Error: refusal,
		})
	}
	for i, text := range texts {
		m := s.render(text)
		s.Release.Manifests[i].FromCRDs = m.Kind == "CustomResourceDefinition"
	}
}

func TestNameCollision(t *testing.T) {
	refused := func(texts ...string) func(*story) {
		return inProbe(record.ProbeNeighbour, func(s *story) { withNeighbours(s, "invalid ownership metadata", texts...) })
	}
	admitted := func(texts ...string) func(*story) {
		return inProbe(record.ProbeNeighbour, func(s *story) { withNeighbours(s, "", texts...) })
	}
	replacedHook := func(text string) func(*story) {
		return inProbe(record.ProbeNeighbour, func(s *story) {
			withNeighbours(s, "", text)
			second := record.Actor{User: record.UserInstaller, Party: record.PartyNeighbour, Release: "probed/shop-2"}
			s.object(text, 2, 11.5).Deleted.By = second
		})
	}
	role := func(name string) string { return doc(rbacVersion, "ClusterRole", name, "", "") }
	class := doc("storage.k8s.io/v1", "StorageClass", "fast", "", "")
	tell(t, []tale{
		{
			name:  "a clean refusal is one warning",
			tell:  refused(role(`x{{ .Release.Name }}`), role(`y{{ .Release.Name }}`), core("ConfigMap", "settings", "", "")),
			want:  lines{"warning name-collision ClusterRole/xshop"},
			codes: "other-namespace",
			says:  lines{"+ name: {{ .Release.Namespace }}-x{{ .Release.Name }}", "ClusterRole/yshop and ConfigMap/settings"},
		},
		{
			name:  "a name that users ask for is never changed",
			tell:  refused(role("reader"), class),
			want:  lines{"warning name-collision StorageClass/fast"},
			says:  lines{"let the values turn StorageClass/fast off"},
			omits: lines{"+ name", "egin"},
		},
		{
			name:  "a name that the API fixes",
			tell:  refused(doc("apiregistration.k8s.io/v1", "APIService", "v1.example.com", "", "")),
			want:  lines{"warning name-collision APIService/v1.example.com"},
			codes: "fixed-name",
		},
		{
			name:  "an installer that takes it over",
			tell:  admitted(core("ConfigMap", "settings", "", "")),
			want:  lines{"error name-collision ConfigMap/settings"},
			codes: "same-namespace",
			says:  lines{"takes the object over", "+ name: {{ .Release.Name }}-settings"},
		},
		{
			name:  "a class is taken over",
			tell:  admitted(class),
			want:  lines{"error name-collision StorageClass/fast"},
			omits: lines{"+ "},
		},
		{
			name: "a hook that must last is deleted",
			tell: replacedHook(core("Secret", "key", "helm.sh/hook: pre-install", "")),
			want: lines{"error name-collision Secret/key"},
			says: lines{"deletes the first release's object"},
		},
		{
			name: "a hook that has done its work is deleted",
			tell: replacedHook(runner("Job", "setup", "helm.sh/hook: pre-install", "default", "true", "")),
			want: lines{"warning name-collision Job/setup"},
		},
		{
			name: "names of their own, and crds/",
			tell: admitted(role("{{ .Release.Namespace }}-{{ .Release.Name }}"), crd("widgets.example.com", "", "")),
		},
	})
}
