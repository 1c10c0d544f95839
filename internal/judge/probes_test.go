package judge_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestReinstall(t *testing.T) {
	again := func(s *story, release, failure string) {
		s.Phases = append(s.Phases, record.Phase{Name: record.PhaseReinstall, Release: release, Namespace: "probed", Start: at(41), End: at(50), Error: failure})
	}
	secret := func(key, value string) string { return core("Secret", "db", "", "data: {"+key+": "+value+"}") }
	stateful := func(key, second string) func(*story) {
		return func(s *story) {
			s.probe(record.ProbeReinstall, func(s *story) {
				again(s, "shop", "")
				database(s, "")
				s.install(secret(key, "b2xk"), 2, 21)
				s.object(secret(key, second), 42, 51).Party = record.PartyNeighbour
				s.object(core("Pod", "db-0", "", "spec: {volumes: [{secret: {secretName: db}}, {persistentVolumeClaim: {claimName: data-db-0}}]}"), 43, 51).Party = record.PartyNeighbour
			})
		}
	}
	tell(t, []tale{
		{name: "a kept object blocks another name", tell: func(s *story) {
			s.probe(record.ProbeReinstall, func(s *story) {
				s.install(core("Secret", "key", "helm.sh/resource-policy: keep", ""), 2, never)
				again(s, "shop-again", `Secret "key" in namespace "probed" exists and cannot be imported into the current release`)
			})
		}, want: lines{"error reinstall Secret/key"}, says: lines{"under another name", "+ name: {{ .Release.Name }}-key"}},
		{name: "a new password meets an old volume", tell: stateful("password", "bmV3"), want: lines{"error reinstall Secret/db"}, says: lines{"whenDeleted: Delete", "lookup"}},
		{name: "the same password", tell: stateful("password", "b2xk")},
		{name: "a new certificate", tell: stateful("tls.crt", "bmV3")},
		{name: "kept history", tell: func(s *story) {
			s.probe(record.ProbeReinstall, func(s *story) { again(s, "shop", "cannot re-use a name that is still in use") })
		}},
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
		{name: "a cluster-scoped name without the namespace", tell: neighbours(role(`x{{ .Release.Name }}`)),
			want: lines{"error name-collision ClusterRole/xshop"}, says: lines{"+ name: {{ .Release.Namespace }}-x{{ .Release.Name }}"}},
		{name: "a fixed name", tell: neighbours(core("ConfigMap", "settings", "", "")),
			want: lines{"error name-collision ConfigMap/settings"}, says: lines{"+ name: {{ .Release.Name }}-settings"}},
		{name: "a name that the API fixes", tell: neighbours(doc("apiregistration.k8s.io/v1", "APIService", "v1.example.com", "", "")),
			want: lines{"error name-collision APIService/v1.example.com"}, says: lines{"allow name-collision.\nprobe"}},
		{name: "names of their own, and crds/", tell: neighbours(role("{{ .Release.Namespace }}-{{ .Release.Name }}"), crd("widgets.example.com", "", ""))},
	})
}

func TestProbes(t *testing.T) {
	bug := func(s *story) { cannotWait(s, rule(claims, "get, list, delete")) }
	want := lines{"error rbac-denied Job/cleanup", "error hook-log Job/cleanup"}
	tell(t, []tale{
		{name: "a finding is not repeated", tell: func(s *story) { bug(s); s.probe(record.ProbeSlowDelete, bug) }, want: want, says: lines{"probe , caused by rbac"}},
		{name: "the first probe is named", tell: func(s *story) { s.probe(record.ProbeRetry, bug); s.probe(record.ProbeSlowDelete, bug) },
			want: want, says: lines{"probe retry"}},
		{name: "an allowed finding does not hide another on its object", tell: func(s *story) {
			s.Policy.Allow = []record.Rule{{Check: "rbac-denied", Message: "secrets", Reason: "Known."}}
			s.ask(s.cleanup(rule(claims, "get"), "true", "Succeeded"), 23, 403, "get", "Secret/token")
			s.probe(record.ProbeSlowDelete, bug)
		}, want: append(want, want[0])},
		{name: "a staged failure is not the chart's", tell: func(s *story) {
			s.probe(record.ProbeFailedInstall, func(s *story) {
				s.Phases[0].Staged, s.Phases[0].Error = true, "refused"
				s.ran(s.pod(s.install(runner("Job", "setup", hook("pre-install", 0), "default", "true", ""), 2, never), "Failed"), 1, "error: cut off")
			})
		}},
		{name: "a hook is in its own way on a retry", tell: func(s *story) {
			s.probe(record.ProbeRetry, func(s *story) {
				s.Phases = append([]record.Phase{s.Phases[0], {Name: record.PhaseUninstall, Start: at(11), End: at(15), Staged: true, Error: "cut off"}}, s.Phases[1:]...)
				s.pod(s.install(runner("Job", "cleanup", hook("pre-delete", 0), "default", "true", ""), 12, never), "Succeeded")
				const exists = `jobs.batch "cleanup" already exists`
				s.fail(record.PhaseUninstall, "warning: Hook pre-delete failed: "+exists)
				s.Requests = append(s.Requests, record.Request{At: at(21), By: helm, Verb: "create", Group: "batch", Resource: "jobs", Namespace: "probed", Name: "cleanup", Code: 409, Message: exists})
			})
		}, want: lines{"error uninstall-failed Job/cleanup"}, says: lines{"+ helm.sh/hook-delete-policy: hook-succeeded,before-hook-creation"}},
	})
}
