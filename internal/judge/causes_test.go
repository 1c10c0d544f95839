package judge_test

import (
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The tales in this file are about naming the true cause, where another is near at hand.

func TestARemovedAPIVersion(t *testing.T) {
	unserved := func(kind, version string) string {
		return `resource mapping not found for name: "a": no matches for kind "` + kind + `" in version "` + version + `"`
	}
	renders := func(kind, version string) func(*story) {
		return func(s *story) {
			s.render(doc(version, kind, "a", "", ""))
			s.fail(record.PhaseInstall, unserved(kind, version)+" ensure CRDs are installed first")
		}
	}
	runs := func(command, log string) func(*story) {
		return func(s *story) { s.ran(s.cleanup(rule("pods", "get"), command, "Succeeded"), 0, log) }
	}
	tell(t, []tale{
		{
			name:  "the successor is the same",
			tell:  renders("CronJob", "batch/v1beta1"),
			want:  lines{"error install-failed CronJob/a"},
			codes: "removed-api",
			says:  lines{"removed in 1.25", "cronjob-a.yaml:1,", "+ apiVersion: batch/v1\n"},
			omits: lines{"crds/"},
		},
		{
			name:  "the successor differs",
			tell:  renders("Ingress", "extensions/v1beta1"),
			want:  lines{"error install-failed Ingress/a"},
			says:  lines{"networking.k8s.io/v1`", "pathType"},
			omits: lines{"+ apiVersion"},
		},
		{
			name: "there is none",
			tell: renders("PodSecurityPolicy", "policy/v1beta1"),
			want: lines{"error install-failed PodSecurityPolicy/a"},
			says: lines{"no successor"},
		},
		{
			name:  "a version that never existed",
			tell:  renders("Deployment", "apps/v2"),
			want:  lines{"error install-failed Release/shop"},
			says:  lines{"is built in"},
			omits: lines{"crds/"},
		},
		{
			name: "in a delete hook",
			tell: func(s *story) {
				s.render(doc("rbac.authorization.k8s.io/v1beta1", "Role", "a", hook("pre-delete", 0), ""))
				s.fail(record.PhaseUninstall, unserved("Role", "rbac.authorization.k8s.io/v1beta1"))
			},
			want:  lines{"error uninstall-failed Role/a"},
			codes: "removed-api",
		},
		{
			name: "in an object that a script applies",
			tell: runs(`echo "apiVersion: policy/v1beta1" | kubectl apply -f -`,
				"error: "+unserved("PodDisruptionBudget", "policy/v1beta1")),
			want: lines{"error hook-log Job/cleanup"},
			says: lines{"removed in 1.25", `+ echo "apiVersion: policy/v1"`},
		},
		{
			name: "in an object that kubectl may not validate",
			tell: func(s *story) {
				pod := s.cleanup(rule("pods", "get"), `kubectl apply -f - <<< "apiVersion: batch/v1beta1 kind: CronJob"`, "Succeeded")
				s.ask(pod, 23, 403, "list", "CustomResourceDefinition")
				s.ran(pod, 0, `error: error validating "STDIN": error validating data: failed to check CRD: failed to list CRDs: forbidden`)
			},
			want:  lines{"error rbac-denied Job/cleanup", "error hook-log Job/cleanup"},
			says:  lines{"removed in 1.25", "Write `apiVersion: batch/v1`."},
			omits: lines{"ClusterRole"},
		},
		{
			name:  "in a script's command",
			tell:  runs("kubectl delete cronjobs.v1beta1.batch x", `error: the server doesn't have a resource type "cronjobs"`),
			want:  lines{"warning hook-log Job/cleanup"},
			says:  lines{"job-cleanup.yaml:19, Ask for it in batch/v1."},
			omits: lines{"CRD"},
		},
	})
}

func TestPodsThatWaitForALaterHook(t *testing.T) {
	waits := func(event, initContainer string) func(*story) {
		return func(s *story) {
			s.render(runner("Job", "shop-migrate", hook(event, 0), "default", "run", ""))
			web := s.install(runner("Deployment", "web", "", "default", "serve", "initContainers: ["+initContainer+"]"), 2, 21)
			waiting := s.ran(s.pod(web, "Pending"), 0)
			waiting.Name = "wait"
			waiting.Finished = at(never)
			s.fail(record.PhaseInstall, "context deadline exceeded")
		}
	}
	needsSecret := func(s *story) {
		s.rights("certs", "", rule("secrets", "create"), 1, 21)
		s.render(runner("Job", "patch", hook("post-install", 0), "certs", "run web-tls", ""))
		const volume = "volumes: [{secret: {secretName: web-tls}}]"
		s.pod(s.install(runner("Deployment", "web", "", "default", "serve", volume), 3, 21), "Pending")
		s.fail(record.PhaseInstall, "context deadline exceeded")
	}
	want := lines{"error install-failed Deployment/web"}
	tell(t, []tale{
		{name: "for a Secret", tell: needsSecret, want: want, codes: "deadlock"},
		{
			name: "for a Secret that an earlier hook had to make",
			tell: func(s *story) {
				s.rights("early", hook("pre-install", -1), rule("secrets", "create"), 0.5, 2.5)
				s.pod(s.install(runner("Job", "create", hook("pre-install", 0), "early", "run web-tls", ""), 1, 2), "Succeeded")
				needsSecret(s)
			},
			want:  want,
			codes: "not-ready",
		},
		{
			name: "for a key",
			tell: func(s *story) {
				s.rights("ids", "", rule("configmaps", "patch"), 1, 21)
				s.render(runner("Job", "assign", hook("post-install", 0), "ids", "kubectl patch configmap identity", ""))
				s.install(core("ConfigMap", "identity", "", ""), 2, 21)
				const volume = "volumes: [{configMap: {name: identity, items: [{key: id, path: id}]}}]"
				pod := s.pod(s.install(runner("Deployment", "web", "", "default", "serve", volume), 3, 21), "Pending")
				s.warn(pod, "FailedMount", `MountVolume.SetUp failed for volume "v" : configmap references non-existent config key: id`)
				s.fail(record.PhaseInstall, "context deadline exceeded")
			},
			want:  want,
			codes: "deadlock",
			says:  lines{"the key id of ConfigMap/identity"},
		},
		{
			name:  "by its name",
			tell:  waits("post-install", "{name: wait, args: [job, shop-migrate]}"),
			want:  want,
			codes: "deadlock",
			says:  lines{"wait for Job/shop-migrate, a post-install hook, which Helm starts only once they are ready", "wait: false"},
		},
		{
			name:  "for its work",
			tell:  waits("post-install", "{name: wait, args: [check-migrations]}"),
			want:  want,
			codes: "deadlock",
		},
		{name: "for something else", tell: waits("post-install", "{name: wait, args: [nc, db]}"), want: want, codes: "not-ready"},
		{
			name:  "a hook of another event",
			tell:  waits("pre-delete", "{name: wait, args: [shop-migrate]}"),
			want:  want,
			codes: "not-ready",
		},
	})
}

func TestWhoShouldHaveMadeAMissingObject(t *testing.T) {
	needs := func(volume string, more func(*story)) func(*story) {
		return func(s *story) {
			s.pod(s.install(runner("Deployment", "web", "", "default", "serve", "volumes: [{"+volume+"}]"), 2, 21), "Pending")
			s.fail(record.PhaseInstall, "context deadline exceeded")
			more(s)
		}
	}
	standIn := func(kind, name, spec string) func(*story) {
		return func(s *story) {
			s.foreign(record.PartyHarness, crd(strings.ToLower(kind)+"s.example.com", "", ""), never, record.Actor{})
			s.install(doc("example.com/v1", kind, name, "", "spec: {"+spec+"}"), 2, 21)
		}
	}
	inValues := func(s *story) { s.Release.NamesInValues = lines{"shop-login"} }
	const claim, secret = "persistentVolumeClaim: {claimName: shop-data}", "secret: {secretName: shop-login}"
	fails, inconclusive := lines{"error install-failed Deployment/web"}, lines{"note install-failed Deployment/web"}
	tell(t, []tale{
		{name: "a route makes no claim", tell: needs(claim, standIn("HTTPRoute", "shop", "")), want: fails},
		{name: "nor does a certificate", tell: needs(claim, standIn("Certificate", "shop", "")), want: fails},
		{name: "an operator makes what has its name", tell: needs(secret, standIn("Database", "orders", "")), want: fails},
		{name: "it may", tell: needs(secret, standIn("Database", "shop", "")), want: inconclusive, verdict: judge.Inconclusive},
		{
			name:    "its spec says so",
			tell:    needs(secret, standIn("Database", "orders", "login: shop-login")),
			want:    inconclusive,
			verdict: judge.Inconclusive,
		},
		{
			name:    "the values name a Secret of the user's",
			tell:    needs(secret, inValues),
			want:    inconclusive,
			says:    lines{"Add `objects: [{apiVersion: v1, kind: Secret, metadata: {name: shop-login}, stringData: {}}]`"},
			verdict: judge.Inconclusive,
		},
		{
			name:    "its name has nothing to do with the chart",
			tell:    needs("configMap: {name: mesh-root-cert}", func(*story) {}),
			want:    inconclusive,
			says:    lines{"The chart leaves ConfigMap/mesh-root-cert to its user"},
			verdict: judge.Inconclusive,
		},
		{
			name: "the chart has one that nothing uses",
			tell: needs("configMap: {name: config}", func(s *story) { s.install(core("ConfigMap", "shop-settings", "", ""), 2, 21) }),
			want: fails,
		},
		{
			name: "the chart's defaults expect another namespace",
			tell: needs(secret, func(s *story) {
				s.Release.NamespacesInValues, s.Release.NamespacesByDefault = lines{"mesh"}, lines{"mesh"}
				template := strings.Replace(core("Secret", "shop-login", "", ""), ".Release.Namespace", ".Values.namespace", 1)
				m := s.render(strings.Replace(template, "{{ .Values.namespace }}", "mesh", 1))
				s.Release.Files[m.Source.File] = template
			}),
			want:    lines{"note install-failed Deployment/web", "note namespace-wrong Secret/shop-login"},
			says:    lines{"Add `namespace: mesh` to .lifecycle.yaml."},
			verdict: judge.Inconclusive,
		},
		{
			name: "the values misspell the chart's own",
			tell: needs(secret, func(s *story) {
				inValues(s)
				s.install(core("Secret", "shop-logins", "", ""), 2, 21)
			}),
			want: fails,
			says: lines{"Write {{ .Release.Name }}-logins"},
		},
	})
}

func TestAnObjectThatOnlyAStandInBrings(t *testing.T) {
	stays := func(party record.Party) func(*story) {
		return func(s *story) {
			s.foreign(party, crd("exemptions.example.com", "", ""), never, record.Actor{})
			s.install(core("ConfigMap", "vendor", "helm.sh/hook: pre-install", ""), 2, never)
			s.Release.Manifests[0].OnlyWithGroups = lines{"example.com"}
		}
	}
	tell(t, []tale{
		{
			name: "a stand-in",
			tell: stays(record.PartyHarness),
			want: lines{"warning leftover-hook ConfigMap/vendor"},
			says: lines{"only because it finds example.com in .Capabilities"},
		},
		{name: "the real CRD", tell: stays(record.PartyRequired), want: lines{"error leftover-hook ConfigMap/vendor"}},
		{
			name: "it fails the install",
			tell: func(s *story) {
				stays(record.PartyHarness)(s)
				s.objects = s.objects[:1]
				s.fail(record.PhaseInstall, `ConfigMap "vendor" in namespace "tenant" exists and cannot be imported`)
			},
			want:    lines{"note install-failed ConfigMap/vendor"},
			says:    lines{"standInCRDs: false"},
			verdict: judge.Inconclusive,
		},
	})
}

func TestAFailedUpgradeLeavesNothingOfItsOwn(t *testing.T) {
	tell(t, []tale{{
		name: "a hook became an ordinary object",
		tell: inProbe(record.ProbeUpgrade, func(s *story) {
			s.upgrade()
			s.render(core("Secret", "login", "", ""))
			s.object(core("Secret", "login", "helm.sh/hook: pre-install", ""), 2, never)
			s.fail(record.PhaseUpgrade, `Secret "login" in namespace "probed" exists and cannot be imported into the current release`)
		}),
		want:  lines{"error install-failed Secret/login"},
		codes: "not-owned",
		says:  lines{"The older version made it as a hook.", "meta.helm.sh/release-name"},
	}})
}

func TestAnOverriddenNamespace(t *testing.T) {
	tell(t, []tale{{
		name: "the reference is wrong, and not the object",
		tell: func(s *story) {
			account := core("ServiceAccount", "shop", "", "")
			s.Release.NamespacesInValues = lines{"other"}
			m := s.render(strings.Replace(account, "{{ .Release.Namespace }}", "other", 1))
			s.Release.Files[m.Source.File] = strings.Replace(account, ".Release.Namespace", `include "namespace" .`, 1)
			s.render(doc(rbacVersion, "ClusterRoleBinding", "shop", "",
				"subjects:\n  - kind: ServiceAccount\n    name: shop\n    namespace: {{ .Release.Namespace }}\n"))
		},
		want:  lines{"error namespace-wrong ClusterRoleBinding/shop", "note namespace-wrong ServiceAccount/shop"},
		says:  lines{`+ namespace: {{ include "namespace" . }}`},
		omits: lines{"The reference is right"},
	}})
}

func TestWhatASecondInstallFailsOn(t *testing.T) {
	const hookOnly = "helm.sh/hook: post-install"
	second := record.Actor{User: record.UserInstaller, Party: record.PartyNeighbour}
	jobFails := func(log string) func(*story) {
		return inProbe(record.ProbeReinstall, func(s *story) {
			job := runner("Job", "init", "", "default", "issue", "")
			first := s.pod(s.install(job, 2, 21), "Succeeded")
			s.child(first, record.LinkCreator, core("Secret", "tls", "", ""), 3, never)
			s.reinstall("shop", "")
			again := s.object(job, 42, never)
			again.Party = record.PartyNeighbour
			s.ran(s.pod(again, "Failed"), 1, log)
		})
	}
	tell(t, []tale{
		{
			name: "a webhook, and not the CRD that Helm skips",
			tell: inProbe(record.ProbeReinstall, func(s *story) {
				s.install(strings.Replace(webhook(hookOnly, "probed", "Fail"), "- fail", "- name: a.example.com\n    fail", 1), 2, never)
				s.install(crd("routes.example.com", "", ""), 3, never)
				s.Requests = append(s.Requests, record.Request{
					At: at(42), By: second, Verb: "create", Code: 409,
					Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: "routes.example.com",
				})
				s.reinstall("shop", `failed calling webhook "a.example.com": no endpoints`)
			}),
			want:  lines{"error reinstall ValidatingWebhookConfiguration/shop"},
			codes: "blocked",
		},
		{
			name:  "an ordinary Job, on a leftover",
			tell:  jobFails(`error: failed to create secret secrets "tls" already exists`),
			want:  lines{"error reinstall Secret/tls"},
			codes: "job-fails",
			says:  lines{"Job/init fails on it in an install under the same name"},
		},
		{
			name:  "on something unknown",
			tell:  jobFails("error: done before"),
			want:  lines{"error reinstall Job/init"},
			codes: "job-fails",
		},
	})
}

func TestWhichVolumeAPasswordIsStoredOn(t *testing.T) {
	reads := func(key, mountPath, fields string) func(*story) {
		return inProbe(record.ProbeReinstall, func(s *story) {
			s.reinstall("shop", "")
			database(s, "")
			s.install(core("Secret", "db", "", "data: {"+key+": b2xk}"), 2, 21)
			s.object(core("Secret", "db", "", "data: {"+key+": bmV3}"), 42, 51).Party = record.PartyNeighbour
			s.object(core("Pod", "db-0", "", podWithVolume("data-db-0", mountPath, fields)), 43, 51).Party = record.PartyNeighbour
		})
	}
	const all = "envFrom: [{secretRef: {name: db}}]"
	variable := func(more string) string {
		return "env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: a}}}, " + more + "]"
	}
	tell(t, []tale{
		{
			name: "its own row, beside the PVC's",
			tell: func(s *story) {
				database(s, "")
				reads("password", "/data", all)(s)
			},
			want:  lines{"error leftover-pvc PersistentVolumeClaim/data-db-0", "error reinstall Secret/db"},
			omits: lines{"caused by leftover-pvc"},
		},
		{
			name: "its variable says what it is",
			tell: reads("a", "/data", variable("{name: X}")),
			want: lines{"error reinstall Secret/db"},
		},
		{name: "some other value", tell: reads("nonce", "/data", all), want: lines{"warning reinstall Secret/db"}},
		{name: "a file of hashes", tell: reads("REGISTRY_HTPASSWD", "/storage", all)},
		{name: "a volume for logs", tell: reads("password", "/var/log/jobs", all)},
		{name: "a client's volume", tell: reads("a", "/data", variable("{name: DB_HOST, value: db}"))},
		{name: "another container reads it", tell: reads("password", "/data", "image: a}, {name: exporter, "+all)},
	})
}

func TestAdviceSaysWhatToChange(t *testing.T) {
	deletes := func(event string, code int, about, log string) func(*story) {
		return func(s *story) {
			s.rights("wipe", "", rule("secrets", "get"), 1.5, 29)
			second := map[string]float64{"post-install": 3, "pre-delete": 22}[event]
			job := runner("Job", "wipe", hook(event, 0), "wipe", "kubectl delete secret "+about, "")
			pod := s.pod(s.install(job, second, second+3), "Failed")
			s.ask(pod, second+0.5, code, "delete", "Secret/"+about)
			s.ran(pod, 1, log)
			s.fail(s.Phases[int(second)/20].Name, "job failed")
		}
	}
	const notFound = `Error from server (NotFound): secrets "ca" not found`
	tell(t, []tale{
		{
			name: "a field that is required",
			tell: func(s *story) {
				const refusal = `Service "shop" is invalid: spec.ports: Required value`
				s.fail(record.PhaseInstall, refusal)
				s.render(core("Service", "shop", "", "spec: {}"))
				s.Requests = append(s.Requests, record.Request{
					At: at(2), By: helm, Verb: "create", Resource: "services", Namespace: "tenant", Name: "shop", Code: 422, Message: refusal,
				})
			},
			want: lines{"error install-failed Service/shop"},
			says: lines{"service-shop.yaml:6, Set spec.ports."},
		},
		{
			name: "a namespace that nobody creates",
			tell: func(s *story) { s.fail(record.PhaseInstall, `namespaces "mesh" not found`) },
			want: lines{"error install-failed Release/shop"},
			says: lines{"objects: [{apiVersion: v1, kind: Namespace, metadata: {name: mesh}}]"},
		},
		{
			name:  "a failed uninstall has the fix of its cause",
			tell:  deletes("pre-delete", 404, "shop-ca", strings.Replace(notFound, "ca", "shop-ca", 1)),
			want:  lines{"error hook-failed Job/wipe", "error hook-log Job/wipe", "error uninstall-failed Job/wipe"},
			says:  lines{"kubectl delete.\nprobe , caused by hook-failed Job/wipe\ncode hook"},
			omits: lines{"Fix the"},
		},
		{
			name: "a hook that deletes someone else's Secret is not helped to",
			tell: deletes("pre-delete", 404, "ca", notFound),
			want: lines{
				"error hook-failed Job/wipe", "error hook-log Job/wipe", "error uninstall-failed Job/wipe", "warning collateral Secret/ca",
			},
			omits: lines{"--ignore-not-found"},
		},
		{
			name:  "a hook that deletes a Secret at each install is not helped to",
			tell:  deletes("post-install", 404, "ca", notFound),
			want:  lines{"error hook-failed Job/wipe", "error hook-log Job/wipe", "error install-failed Job/wipe"},
			says:  lines{"wherever Secret/ca exists, each install deletes it"},
			omits: lines{"--ignore-not-found"},
		},
		{
			name: "nor is one that would delete other people's",
			tell: func(s *story) {
				s.ask(s.cleanup(rule("pods", "get"), "kubectl delete secrets --all", "Succeeded"), 23, 403, "list", "Secret")
			},
			want:  lines{"error rbac-denied Job/cleanup"},
			says:  lines{"Do not grant this yet: it would delete all secrets"},
			omits: lines{"verbs"},
		},
		{
			name: "nor one that was denied its own object first",
			tell: func(s *story) {
				pod := s.cleanup(rule("secrets", "list"), "kubectl delete secrets --all", "Succeeded")
				s.foreign(record.PartyBystander, core("Secret", "theirs", "", ""), never, record.Actor{})
				s.ask(pod, 23, 403, "delete", "Secret/shop-login")
				s.ask(pod, 23.1, 403, "delete", "Secret/theirs")
			},
			want: lines{"error rbac-denied Job/cleanup"},
			says: lines{"Do not grant this yet: it would delete Secret/theirs"},
		},
		{
			name: "the sentence spells the namespace as the edit does",
			tell: func(s *story) {
				const text = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: b\n"
				m := s.render("\n" + text)
				s.Release.Files[m.Source.File] = "{{- with .Values.b }}\n" + text + "{{- end }}\n"
			},
			want: lines{"warning namespace-missing Secret/b"},
			says: lines{"to {{ $.Release.Namespace }}.\n+ namespace: {{ $.Release.Namespace }}"},
		},
	})
}
