package judge_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestAHookScalesBystanders(t *testing.T) {
	scale := func(verb string) func(*story) {
		return func(s *story) {
			pod := s.cleanup(rule("deployments/scale", "patch"), "kubectl scale deployment --all --replicas=0", "Succeeded")
			s.foreign(record.PartyBystander, core("Deployment", "bystander", "", ""), never, record.Actor{})
			s.ask(pod, 22.5, 200, "list", "Deployment")
			s.ask(pod, 23, 200, verb, "Deployment/bystander").Subresource = "scale"
		}
	}
	tell(t, []tale{
		{
			name:  "to zero",
			tell:  scale("patch"),
			want:  lines{"error collateral Deployment/bystander"},
			codes: "changed",
			says:  lines{"changed its replicas", "+ kubectl scale deployment -l app.kubernetes.io/instance={{ .Release.Name }}"},
		},
		{name: "it only reads", tell: scale("get")},
	})
}

func TestAHookDeletesAFixedName(t *testing.T) {
	asks := func(verb, name string, more func(*story)) func(*story) {
		return func(s *story) {
			pod := s.cleanup(rule("secrets", "get, delete"), "kubectl delete secret "+name, "Succeeded")
			s.ask(pod, 23, 404, verb, "Secret/"+name)
			if more != nil {
				more(s)
			}
		}
	}
	planted := inProbe(record.ProbePlanted, func(s *story) {
		pod := s.cleanup(rule("secrets", "get, delete"), "kubectl delete secret tls", "Succeeded")
		s.foreign(record.PartyPlanted, core("Secret", "tls", "", ""), 23, actor(pod))
	})
	tell(t, []tale{
		{name: "nothing makes it", tell: asks("delete", "tls", nil), want: lines{"warning collateral Secret/tls"}, codes: "fixed-name"},
		{
			name: "it looks first",
			tell: asks("get", "tls", planted),
			want: lines{"warning collateral Secret/tls"},
			says: lines{"deleted an unrelated Secret"},
		},
		{name: "it only looks", tell: asks("get", "tls", nil)},
		{name: "named after the release", tell: asks("delete", "shop-tls", nil)},
		{name: "named after the chart", tell: asks("delete", "store-tls", func(s *story) { s.Release.Chart = "store" })},
		{
			name: "other values make it",
			tell: asks("delete", "store-tls", func(s *story) {
				s.Release.Chart = "store"
				s.renders(func(s *story) { s.render(core("Secret", "store-tls", "", "")) }, switchedOn("admission"))
			}),
			want: lines{"warning collateral Secret/store-tls"},
		},
		{name: "an operator may make it", tell: asks("delete", "tls", func(s *story) { s.operator(rule("secrets", "create")) })},
		{
			name: "a custom resource may bring it",
			tell: asks("delete", "tls", func(s *story) { s.render(doc("example.com/v1", "Widget", "mine", "", "")) }),
		},
		{
			name: "another object names it",
			tell: asks("delete", "tls", func(s *story) { s.render(core("Service", "web", "serving-secret: tls", "")) }),
		},
	})
}

func TestACleanupMissesWhatTheInstallerLeaves(t *testing.T) {
	selects := func(selector string) func(*story) {
		return func(s *story) {
			s.install(labelled("ConfigMap", "settings", "app: shop"), 2, 21)
			s.install(labelled("Secret", "keys", "tier: backend")+"  annotations: {helm.sh/resource-policy: keep}\n", 2, never)
			pod := s.cleanup(rule("secrets", "list, delete"), "kubectl delete secret -l "+selector, "Succeeded")
			s.ask(pod, 23, 200, "list", "Secret").Selector = selector
		}
	}
	tell(t, []tale{
		{
			name:  "by the labels of the other objects",
			tell:  selects("app=shop"),
			want:  lines{"warning keep-policy Secret/keys"},
			codes: "missed",
			says:  lines{"The selector of Job/cleanup misses it.", "it has no label app"},
		},
		{name: "by a misspelt value", tell: selects("tier=bakend"), want: lines{"warning keep-policy Secret/keys"}, codes: "missed"},
		{name: "by the wrong key", tell: selects("component=backend"), want: lines{"warning keep-policy Secret/keys"}, codes: "missed"},
		{name: "it is for others", tell: selects("made-by=operator"), want: lines{"note keep-policy Secret/keys"}, codes: "by-design"},
	})
}

func TestAnUpgradeHookDeletes(t *testing.T) {
	// migrate runs an upgrade hook that asks for one deletion in second 12.5, and returns its pod.
	migrate := func(s *story, code int, target string) *record.Object {
		s.upgrade()
		s.rights("migrate", hook("post-upgrade", -1), rule("secrets, persistentvolumeclaims", "delete"), 11.5, 14)
		job := s.install(runner("Job", "migrate", hook("post-upgrade", 0), "migrate", "kubectl delete "+target, ""), 12, 14)
		pod := s.pod(job, "Succeeded")
		s.ask(pod, 12.5, code, "delete", target)
		return pod
	}
	deletes := func(kind string, recreated bool) func(*story) {
		return inProbe(record.ProbeUpgrade, func(s *story) {
			s.install(core(kind, "keys", "", ""), 2, 12.5).Deleted.By = actor(migrate(s, 200, kind+"/keys"))
			if recreated {
				s.object(core(kind, "keys", "", ""), 13, 21)
			}
		})
	}
	damage := lines{"error upgrade-damage Job/migrate"}
	tell(t, []tale{
		{name: "an object of the release", tell: deletes("Secret", false), want: damage, codes: "hook-deletes"},
		{name: "one that comes back", tell: deletes("Secret", true)},
		{name: "a PVC that comes back empty", tell: deletes("PersistentVolumeClaim", true), want: damage},
		{name: "what an older version made", tell: inProbe(record.ProbeUpgrade, func(s *story) { migrate(s, 404, "Secret/old") })},
		{
			name: "a Secret that an operator would have made",
			tell: inProbe(record.ProbeUpgrade, func(s *story) {
				s.install(doc("example.com/v1", "Certificate", "ca", "", "spec: {secretName: ca-tls}"), 2, 21)
				s.ran(migrate(s, 404, "Secret/ca-tls"), 1, `Error from server (NotFound): secrets "ca-tls" not found`)
			}),
			want: lines{"warning hook-failed Job/migrate", "warning hook-log Job/migrate", "warning upgrade-damage Job/migrate"},
			says: lines{"deletes Secret/ca-tls, which Certificate/ca names", "Do not pass `--ignore-not-found`"},
		},
	})
}

func TestAHookNamesATypeThatDoesNotExist(t *testing.T) {
	tell(t, []tale{{
		name: "it is nearly the chart's",
		tell: func(s *story) {
			s.render(crd("widgets.example.com", "", ""))
			pod := s.cleanup(rule("pods", "get"), "kubectl delete wigets --all", "Succeeded")
			s.ran(pod, 0, `error: the server doesn't have a resource type "wigets"`)
		},
		want: lines{"warning hook-log Job/cleanup"},
		says: lines{`There is no resource type "wigets". Write "widgets"`},
	}})
}
