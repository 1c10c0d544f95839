package judge_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// under returns a story that is told under another installer than Helm.
func under(installer string, tell func(*story)) func(*story) {
	return func(s *story) {
		s.under(installer)
		tell(s)
	}
}

func failedDeleteHook(event string) func(*story) {
	return func(s *story) {
		s.fail(record.PhaseUninstall, "job failed")
		s.ran(s.pod(s.install(runner("Job", "cleanup", hook(event, 0), "default", "false", ""), 22, 29), "Failed"), 1)
	}
}

func heldByFinalizer(s *story) {
	s.fail(record.PhaseUninstall, "context deadline exceeded")
	s.install(core("Secret", "token", "", held("example.com/revoke")), 2, 21).Gone = at(never)
}

var heldAndFailed = lines{"error stuck-finalizer Secret/token", "error uninstall-failed Release/shop"}

func refusedInInstall(message string) func(*story) {
	return func(s *story) {
		s.fail(record.PhaseInstall, message)
		s.render(core("ConfigMap", "big", "", ""))
		s.Requests = append(s.Requests, record.Request{
			At: at(2), By: helm, Verb: "create", Resource: "configmaps", Namespace: "tenant", Name: "big", Code: 422, Message: message,
		})
	}
}

func TestFlux(t *testing.T) {
	unreadable := func(failure string) func(*story) {
		return under(catalog.Flux, func(s *story) {
			s.render(core("ConfigMap", "settings", "", "data:\n  a: b\n  a: c\n"))
			s.fail(record.PhaseInstall, "post-rendering ConfigMap/settings: "+failure)
			s.Phases[0].Unreadable = record.Ref{Kind: "ConfigMap", Name: "settings"}
		})
	}
	settings := lines{"error install-failed ConfigMap/settings"}
	tell(t, []tale{
		{
			name:  "a duplicate key",
			tell:  unreadable(`mapping key "a" already defined at line 7`),
			want:  settings,
			codes: "unreadable",
			says:  lines{"has the key a twice", "only under Flux: its post-renderer", "\n- a: b"},
		},
		{
			name:  "another object that it cannot read",
			tell:  unreadable("already registered id"),
			want:  settings,
			codes: "unreadable",
			says:  lines{"Flux cannot read it: already registered id."},
		},
		{
			name:  "the digest in a version",
			tell:  under(catalog.Flux, refusedInInstall(`Invalid value: "shop-1.0.0+0123456789ab"`)),
			want:  lines{"error install-failed ConfigMap/big"},
			codes: "refused",
			says:  lines{"with an OCIRepository", `replace "+" "_"`},
		},
		{
			name: "an ordinary Job",
			tell: under(catalog.Flux, func(s *story) {
				s.fail(record.PhaseInstall, "context deadline exceeded")
				s.pod(s.install(runner("Job", "seed", "", "default", "seed", ""), 2, 21), "Running")
			}),
			want:  lines{"error install-failed Job/seed"},
			codes: "not-ready",
			says:  lines{"only under Flux: it waits for ordinary Jobs"},
		},
		{
			name: "a custom resource that is not ready",
			tell: under(catalog.Flux, func(s *story) {
				s.fail(record.PhaseInstall, "resource Widget/tenant/a not ready")
				s.install(doc("example.com/v1", "Widget", "a", "", ""), 2, 21)
			}),
			want:  lines{"error install-failed Widget/a"},
			codes: "not-ready",
			says:  lines{"it waits for objects of every kind"},
		},
		{
			name:  "a pre-delete hook fails",
			tell:  under(catalog.Flux, failedDeleteHook("pre-delete")),
			want:  failing("hook-failed"),
			codes: "exited hook",
			says:  lines{"Flux would try again without end"},
		},
		{
			name:  "a post-delete hook fails",
			tell:  under(catalog.Flux, failedDeleteHook("post-delete")),
			want:  failing("hook-failed"),
			codes: "exited hook",
			says:  lines{"Flux would count its next try as a success"},
		},
		{
			name:  "a finalizer",
			tell:  under(catalog.Flux, heldByFinalizer),
			want:  heldAndFailed,
			codes: "held error",
			says:  lines{"only under Flux: it waits until each object is gone"},
		},
		{
			name: "it is Helm that does not track a Secret",
			tell: under(catalog.Flux, func(s *story) {
				s.object(core("Secret", "token", "", ""), 3, never)
			}),
			want:  lines{"error leftover Secret/token"},
			codes: "run-time",
			says:  lines{"so Helm does not know of it"},
			omits: lines{"only under"},
		},
		{
			name: "an object without a namespace",
			tell: under(catalog.Flux, func(s *story) {
				s.render(core("Secret", "a", "", ""))
				s.render("apiVersion: v1\nkind: Secret\nmetadata:\n  name: b\n")
			}),
		},
	})
}

func TestArgoCD(t *testing.T) {
	argo := func(tell func(*story)) func(*story) { return under(catalog.ArgoCD, tell) }
	// asSyncHook gives the last manifest the events that Argo CD maps its annotations to.
	asSyncHook := func(s *story) {
		s.Release.Manifests[len(s.Release.Manifests)-1].Hook = &record.Hook{Events: lines{"pre-install", "pre-upgrade"}}
	}
	failsInFirstSync := func(annotation string) func(*story) {
		return argo(func(s *story) {
			s.fail(record.PhaseInstall, "job failed")
			s.ran(s.pod(s.install(runner("Job", "migrate", annotation, "default", "false", ""), 2, 21), "Failed"), 1)
			asSyncHook(s)
		})
	}
	migrateFailed := lines{"error hook-failed Job/migrate", "error install-failed Job/migrate"}
	tell(t, []tale{
		{
			name: "a Sync hook needs no probe",
			tell: argo(func(s *story) {
				s.ran(s.pod(s.install(runner("Job", "page", "argocd.argoproj.io/hook: Sync", "default", "true", ""), 2, 21), "Succeeded"), 0)
				s.Release.Manifests[len(s.Release.Manifests)-1].Hook = &record.Hook{Events: lines{"sync"}}
			}),
			omits: lines{"--probes"},
		},
		{
			name: "a kind that is served too late",
			tell: argo(func(s *story) {
				s.fail(record.PhaseInstall, "Widget/w: widgets.example.com was not served when the sync began")
				s.Phases[0].Unserved = record.Ref{Group: "example.com", Kind: "Widget", Namespace: "tenant", Name: "w"}
				s.render(doc("example.com/v1", "Widget", "w", "helm.sh/hook: post-install", ""))
			}),
			want:  lines{"error install-failed Widget/w"},
			codes: "unserved-kind",
			says:  lines{"only under Argo CD: it starts no sync", "+ argocd.argoproj.io/sync-options:"},
		},
		{
			name: "weights of delete hooks",
			tell: argo(func(s *story) {
				s.pod(s.install(runner("Job", "backup", hook("pre-delete", 1), "default", "true", ""), 22, 25), "Succeeded")
				s.pod(s.install(runner("Job", "wipe", hook("pre-delete", 2), "default", "true", ""), 22, 25), "Succeeded")
			}),
			want:  lines{"warning hook-not-awaited Job/wipe"},
			codes: "weights-ignored",
			says:  lines{"Its weight puts it after Job/backup, but Argo CD starts all pre-delete hooks at once.", "only under Argo CD"},
		},
		{
			name:  "a DaemonSet as a delete hook",
			tell:  argo(daemonSetHook("", 23)),
			want:  lines{"error hook-not-awaited DaemonSet/wipe"},
			codes: "removed-at-once",
			says:  lines{"Argo CD waits only until its pods are ready, so it deletes this hook without waiting for its work."},
			omits: lines{"Jobs and Pods", "higher weight"},
		},
		{name: "one whose init container does the work", tell: argo(daemonSetHook("initContainers: [{name: wipe}]", 23))},
		{
			name:  "a CRD from templates/",
			tell:  argo(func(s *story) { s.install(crd("widgets.example.com", "", ""), 2, never) }),
			want:  lines{"warning keep-policy CustomResourceDefinition/widgets.example.com"},
			codes: "crd",
			says:  lines{"It is a CRD, and Argo CD deletes none.", "only under Argo CD: Helm would delete it"},
		},
		{
			name:  "messages name it",
			tell:  argo(func(s *story) { database(s, "") }),
			want:  lines{"error " + staying},
			codes: "claim-template",
			says:  lines{"and Argo CD does not delete such claims"},
			omits: lines{"Helm"},
		},
		{
			name:  "a quoted error stays as it is",
			tell:  argo(func(s *story) { s.fail(record.PhaseInstall, "this needs Helm 4") }),
			want:  lines{"error install-failed Release/shop"},
			codes: "error",
			says:  lines{"The install failed: this needs Helm 4."},
		},
		{
			name:  "an upgrade hook in the first sync",
			tell:  failsInFirstSync("helm.sh/hook: pre-upgrade"),
			want:  migrateFailed,
			codes: "exited hook",
			says:  lines{"it runs upgrade hooks on every sync"},
		},
		{
			name:  "its own annotation",
			tell:  failsInFirstSync("argocd.argoproj.io/hook: PreSync"),
			want:  migrateFailed,
			codes: "exited hook",
			says:  lines{"which Helm does not read"},
		},
		{
			name:  "an object too large for client-side apply",
			tell:  argo(refusedInInstall("metadata.annotations: Too long")),
			want:  lines{"error install-failed ConfigMap/big"},
			codes: "refused",
			says:  lines{"argocd.argoproj.io/sync-options: ServerSideApply=true"},
		},
		{
			name:  "a delete hook fails",
			tell:  argo(failedDeleteHook("post-delete")),
			want:  failing("hook-failed"),
			codes: "exited hook",
			says:  lines{"Argo CD would create the hook again and again"},
		},
		{
			name:  "a finalizer",
			tell:  argo(heldByFinalizer),
			want:  heldAndFailed,
			codes: "held error",
			says:  lines{"Argo CD has no timeout"},
		},
		{
			name: "lookup finds nothing",
			tell: inProbe(record.ProbeUpgrade, argo(func(s *story) {
				newPasswordInUpgrade(s, "password")
				s.Release.Files["templates/_helpers.tpl"] = `{{ lookup "v1" "Secret" .Release.Namespace "db" }}`
			})),
			want:  lines{"error upgrade-damage Secret/db"},
			codes: "new-password",
			says:  lines{"so lookup finds nothing", "existingSecret"},
		},
	})
}

func TestTheWrongOrderUnderEachInstaller(t *testing.T) {
	wrongOrder := func(installer string) func(*story) {
		return inProbe(record.ProbeWrongOrder, under(installer, heldByFinalizer))
	}
	warnings := lines{"warning stuck-finalizer Secret/token", "warning uninstall-failed Release/shop"}
	tell(t, []tale{
		{
			name:  "Helm",
			tell:  wrongOrder(catalog.Helm),
			want:  warnings,
			codes: "held error",
			says:  lines{"Uninstall the releases in reverse"},
		},
		{name: "Argo CD", tell: wrongOrder(catalog.ArgoCD), want: warnings, codes: "held error"},
		{name: "Flux", tell: wrongOrder(catalog.Flux), want: heldAndFailed, codes: "held error", says: lines{"Flux may do just that"}},
	})
}

func TestAnInstallerIsKnownByItsTraits(t *testing.T) {
	tell(t, []tale{{
		name: "whatever its name",
		tell: func(s *story) {
			s.Environment.Installer, s.Environment.Traits = "new", record.Traits{Title: "Newcomer", RendersTemplates: true}
			s.install("apiVersion: v1\nkind: Secret\nmetadata:\n  name: token\n", 2, 21)
			s.foreign(record.PartyBystander, core("Secret", "other", "", ""), 22, helm)
		},
		want:  lines{"error collateral Secret/other", "error namespace-missing Secret/token"},
		codes: "deleted unset",
		says:  lines{"Newcomer deleted it"},
	}})
}

func TestApplicationFinalizer(t *testing.T) {
	without := func(preserved bool) func(*story) {
		return under(catalog.ArgoCD, func(s *story) {
			s.render(core("ConfigMap", "settings", "", ""))
			s.Release.WithoutFinalizer = []record.Application{{
				Ref:       record.Ref{Group: "argoproj.io", Kind: "Application", Namespace: "argocd", Name: "shop"},
				Source:    record.Source{File: "apps/shop.yaml", Line: 2},
				Preserved: preserved,
			}}
		})
	}
	tell(t, []tale{
		{
			name:  "an Application",
			tell:  without(false),
			want:  lines{"warning application-finalizer Application/shop"},
			codes: "missing",
			says:  lines{"apps/shop.yaml:2: metadata.finalizers lacks resources-finalizer"},
		},
		{name: "on purpose", tell: without(true), want: lines{"note application-finalizer Application/shop"}, codes: "by-design"},
	})
}
