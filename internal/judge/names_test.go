package judge_test

import (
	"strings"
	"testing"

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
	})
}

func TestNameCollision(t *testing.T) {
	neighbours := func(texts ...string) func(*story) {
		return func(s *story) {
			s.probe(record.ProbeNeighbour, func(s *story) {
				for _, other := range []record.Release{{Name: "shop-2", Namespace: "probed"}, {Name: "shop", Namespace: "far"}} {
					neighbour := newStory()
					neighbour.Release.Name, neighbour.Release.Namespace = other.Name, other.Namespace
					for _, text := range texts {
						neighbour.render(text)
					}
					s.Neighbours = append(s.Neighbours, neighbour.Release)
				}
				for i, text := range texts {
					m := s.render(text)
					s.Release.Manifests[i].FromCRDs = m.Kind == "CustomResourceDefinition"
				}
			})
		}
	}
	role := func(name string) string { return doc(rbacVersion, "ClusterRole", name, "", "") }
	tell(t, []tale{
		{
			name:  "a cluster-scoped name without the namespace",
			tell:  neighbours(role(`x{{ .Release.Name }}`)),
			want:  lines{"error name-collision ClusterRole/xshop"},
			codes: "other-namespace",
			says:  lines{"+ name: {{ .Release.Namespace }}-x{{ .Release.Name }}"},
		},
		{
			name:  "a fixed name",
			tell:  neighbours(core("ConfigMap", "settings", "", "")),
			want:  lines{"error name-collision ConfigMap/settings"},
			codes: "same-namespace",
			says:  lines{"+ name: {{ .Release.Name }}-settings"},
		},
		{
			name:  "a name that the API fixes",
			tell:  neighbours(doc("apiregistration.k8s.io/v1", "APIService", "v1.example.com", "", "")),
			want:  lines{"error name-collision APIService/v1.example.com"},
			codes: "fixed-name",
			says:  lines{"allow name-collision.\nprobe"},
		},
		{
			name: "names of their own, and crds/",
			tell: neighbours(role("{{ .Release.Namespace }}-{{ .Release.Name }}"), crd("widgets.example.com", "", "")),
		},
	})
}
