package judge_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/coverage"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// helmTest runs a test hook between the install and the uninstall, and returns its pod.
func (s *story) helmTest(annotations string, deleted float64) *record.Object {
	pod := s.install(core("Pod", "smoke", annotations, "spec: {containers: [{name: main, image: tools:1}]}\n"), 12, deleted)
	pod.Party, pod.Release = record.PartyTest, s.Release.Key()
	s.Phases = slices.Insert(s.Phases, 1, record.Phase{Name: record.PhaseTest, Start: at(11), End: at(15)})
	s.render(core("ConfigMap", "harmless", "", ""))
	return pod
}

func TestTestHooks(t *testing.T) {
	tell(t, []tale{{
		name: "a test pod that stays is a note",
		tell: func(s *story) { s.ran(s.helmTest("helm.sh/hook: test", never), 0) },
		want: lines{"note leftover-hook Pod/smoke"}, codes: "test",
		says: lines{"hook-delete-policy", "hook-succeeded"},
	}, {
		name: "a failed test is a gap, whatever it logs and is denied",
		tell: func(s *story) {
			pod := s.helmTest(hook("test", 0), never)
			s.ran(pod, 1, "error: connection refused")
			s.ask(pod, 13, 403, "list", "Secret")
			s.fail(record.PhaseTest, "pod smoke failed: connection refused")
		},
		says: lines{"helm test failed"},
	}})
}

func setting(kind record.SettingKind, key, value string) record.Setting {
	return record.Setting{Key: key, Value: json.RawMessage(value), Kind: kind, Flag: "--set " + key + "=" + strings.Trim(value, `"`)}
}

func switchedOn(key string) record.Setting { return setting(record.SettingChoice, key, "true") }

// searched returns the story's search, which starts from what the story has rendered so far.
func (s *story) searched() *record.Search {
	if s.Search == nil {
		s.Search = &record.Search{Base: s.recording().Release, MostLifecycles: 4}
	}
	return s.Search
}

// brings says that some values bring an object, which is given as "Kind/name".
func (s *story) brings(object string, settings ...record.Setting) {
	kind, name, _ := strings.Cut(object, "/")
	brought := []record.Manifest{{Ref: record.Ref{Kind: kind, Name: name}}}
	s.searched().Switches = append(s.searched().Switches, record.Switch{Settings: settings, Brings: brought})
}

// variant adds the lifecycle of a variant.
func (s *story) variant(tell func(*story), settings ...record.Setting) {
	v := newStory()
	v.Settings = settings
	tell(v)
	for _, probe := range v.Probes {
		probe.Settings = settings
	}
	s.searched().Lifecycles = append(s.searched().Lifecycles, v.recording())
}

// renders adds the render of a variant: the story's own templates, and then those that tell renders.
func (s *story) renders(tell func(*story), settings ...record.Setting) *record.Variant {
	v := newStory()
	tell(v)
	search := s.searched()
	maps.Copy(search.Base.Files, v.Release.Files)
	search.Variants = append(search.Variants, record.Variant{Settings: settings, Changed: v.Release.Manifests})
	return &search.Variants[len(search.Variants)-1]
}

func deniedCleanup(s *story) {
	pod := s.cleanup(rule("secrets", "get"), "kubectl delete secret token", "Succeeded")
	s.ran(pod, 0)
	s.ask(pod, 23, 403, "delete", "Secret/token")
}

func failingCleanup(command string, log ...string) func(*story) {
	return func(s *story) {
		s.ran(s.cleanup(rule("secrets", "get"), command, "Failed"), 1, log...)
		s.fail(record.PhaseUninstall, "job cleanup failed: BackoffLimitExceeded")
	}
}

func TestLifecyclesOfVariants(t *testing.T) {
	cleanup, metrics := switchedOn("cleanup"), switchedOn("metrics")
	bucket := setting(record.SettingMadeUp, "bucket", `"example"`)
	ofDependency := switchedOn("db.cleanup")
	ofDependency.OfDependency = true
	tell(t, []tale{{
		name: "a finding names only the switch that brings its object",
		tell: func(s *story) {
			s.brings("Service/metrics", metrics)
			s.brings("Job/cleanup", cleanup)
			s.variant(deniedCleanup, cleanup, metrics)
		},
		want: lines{"error rbac-denied Job/cleanup"}, says: lines{"values --set cleanup=true\n"},
	}, {
		name: "a fault of the scenario's own values is reported once, without values",
		tell: func(s *story) {
			deniedCleanup(s)
			s.variant(deniedCleanup, metrics)
		},
		want: lines{"error rbac-denied Job/cleanup"}, omits: lines{"--set"},
	}, {
		name: "a denial does not depend on a made-up value",
		tell: func(s *story) { s.variant(deniedCleanup, bucket, cleanup) },
		want: lines{"error rbac-denied Job/cleanup"}, says: lines{"values --set bucket=example --set cleanup=true\n"},
	}, {
		name: "a fault in a dependency, behind that chart's own option, is a warning",
		tell: func(s *story) {
			s.variant(func(s *story) {
				deniedCleanup(s)
				for i := range s.Release.Manifests {
					s.Release.Manifests[i].Source.File = "charts/db/" + s.Release.Manifests[i].Source.File
				}
			}, ofDependency)
		},
		want: lines{"warning rbac-denied Job/cleanup"}, says: lines{"it lies in a dependency"},
	}, {
		name: "a fault in the chart itself is an error, whoever's option shows it",
		tell: func(s *story) { s.variant(deniedCleanup, ofDependency) },
		want: lines{"error rbac-denied Job/cleanup"},
	}, {
		name: "a hook that fails with a made-up value is a gap",
		tell: func(s *story) { s.variant(failingCleanup("upload example", "no such bucket"), bucket, cleanup) },
		says: lines{"Job/cleanup could not be tested, since it may need a real value for bucket"},
	}, {
		name: "a hook that fails with only a switch is an error",
		tell: func(s *story) { s.variant(failingCleanup("tidy up", "it broke"), cleanup) },
		want: lines{"error hook-failed Job/cleanup", "error uninstall-failed Job/cleanup"},
	}, {
		name: "a hook that was given an empty value is a warning",
		tell: func(s *story) { s.variant(failingCleanup(`upload --to ""`, "it broke"), cleanup) },
		want: lines{"warning hook-failed Job/cleanup", "warning uninstall-failed Job/cleanup"},
	}, {
		name: "an opt-in purge is a warning",
		tell: func(s *story) {
			s.variant(func(s *story) {
				pod := s.cleanup(rule("secrets", "list, delete"), "kubectl delete secret --all", "Succeeded")
				s.ran(pod, 0)
				s.foreign(record.PartyBystander, core("Secret", "theirs", "", ""), 23, actor(pod))
			}, switchedOn("purge"))
		},
		want: lines{"warning collateral Secret/theirs"},
	}, {
		name: "a variant that cannot be installed is a gap, and what it leaves is not judged",
		tell: func(s *story) {
			s.variant(func(s *story) {
				s.install(core("ConfigMap", "half-made", "", ""), 2, never)
				s.fail(record.PhaseInstall, `no matches for kind "Route" in version "route.openshift.io/v1"`)
			}, switchedOn("route"))
		},
		says: lines{"With --set route=true: The install failed: no matches for kind"},
	}, {
		name: "a simulated delete hook of a variant leaves the verdict alone",
		tell: func(s *story) {
			s.variant(func(s *story) {
				s.ran(s.cleanup(rule("secrets", "get"), "tidy", "Succeeded"), 0).Mode = record.ModeSimulated
			}, cleanup)
		},
		says: lines{"With --set cleanup=true: Job/cleanup, a post-delete hook, was simulated"},
	}})
}

// lateRole renders a pre-install hook whose ServiceAccount comes in time, and whose Role and binding are ordinary objects.
func lateRole(s *story) {
	s.render(core("ServiceAccount", "certs", hook("pre-install", -1), ""))
	s.render(doc(rbacVersion, "Role", "certs", "", rule("secrets", "create")))
	s.render(binding("certs", "", "{{ .Release.Namespace }}"))
}

func TestRendersOfVariants(t *testing.T) {
	webhook := switchedOn("webhook")
	certs := runner("Job", "certs", hook("pre-install", 0), "certs", "gencerts", "")
	web := func(spec string) string { return runner("Deployment", "web", "", "default", "serve", spec) }
	bye := runner("Job", "bye", hook("pre-delete", 0), "default", "echo", "")
	withLateRole := func(more ...string) func(*story) {
		return func(s *story) {
			lateRole(s)
			for _, text := range more {
				s.render(text)
			}
		}
	}
	tell(t, []tale{{
		name: "a role that comes too late",
		tell: func(s *story) { s.renders(withLateRole(certs), webhook) },
		want: lines{"error hook-serviceaccount Job/certs"}, codes: "not-a-hook",
		says: lines{"It needs Role/certs, an ordinary object", "Do the same for RoleBinding/certs", "values --set webhook=true"},
	}, {
		name: "the same behind a switch for old clusters",
		tell: func(s *story) {
			s.brings("Job/certs", webhook)
			s.brings("PodSecurityPolicy/certs", webhook)
			s.renders(withLateRole(certs), webhook)
		},
		want: lines{"warning hook-serviceaccount Job/certs"}, says: lines{"a kind that Kubernetes no longer has"},
	}, {
		name: "the same for a simulated hook, with the scenario's own values",
		tell: func(s *story) {
			lateRole(s)
			s.object(core("ServiceAccount", "certs", hook("pre-install", -1), ""), 1.5, 5)
			s.ran(s.pod(s.install(certs, 2, 5), "Succeeded"), 0).Mode = record.ModeSimulated
		},
		want: lines{"error hook-serviceaccount Job/certs"},
	}, {
		name: "a role that a workload shares may be only the workload's",
		tell: func(s *story) {
			s.renders(withLateRole(certs, runner("Deployment", "web", "", "certs", "serve", "")), webhook)
		},
		want: lines{"warning hook-serviceaccount Job/certs"},
	}, {
		name: "an ordinary role is there for a pre-delete hook",
		tell: func(s *story) {
			s.renders(func(s *story) {
				s.rights("bye", "", rule("secrets", "delete"), 2, 22)
				s.render(runner("Job", "bye", hook("pre-delete", 0), "bye", "kubectl delete secret x", ""))
			}, webhook)
		},
	}, {
		name: "a switch removes the ConfigMap that only a hook still mounts",
		tell: func(s *story) {
			config := s.render(core("ConfigMap", "config", "", ""))
			s.render(runner("Job", "bye", hook("pre-delete", 0), "default", "echo", "volumes: [{name: c, configMap: {name: config}}]"))
			s.renders(func(*story) {}, setting(record.SettingOff, "config.create", "false")).Removed = []record.Ref{config.Ref}
		},
		want: lines{"warning hook-dependency Job/bye"}, codes: "not-created", says: lines{"values --set config.create=false"},
	}, {
		name: "a hook ignores the tolerations that the workload gets",
		tell: func(s *story) {
			s.render(web(""))
			s.render(bye)
			filled := setting(record.SettingFilled, "tolerations", `[{"key":"example"}]`)
			s.renders(func(s *story) {
				s.render(web("tolerations: [{key: example}]"))
				s.render(runner("Deployment", "optional", "", "default", "serve", "")) // it does not excuse the hook
			}, filled, switchedOn("optional"))
		},
		want: lines{"warning hook-portability Job/bye"}, codes: "tolerations",
	}, {
		name: "a hook ignores the pull secrets that the workload gets from its ServiceAccount",
		tell: func(s *story) {
			s.render(runner("Deployment", "web", "", "web", "serve", ""))
			s.render(core("ServiceAccount", "web", "", ""))
			s.render(bye)
			filled := setting(record.SettingFilled, "imagePullSecrets", `[{"name":"example"}]`)
			s.renders(func(s *story) { s.render(core("ServiceAccount", "web", "", "imagePullSecrets: [{name: example}]\n")) }, filled)
		},
		want: lines{"warning hook-portability Job/bye"}, codes: "pull-secrets",
	}, {
		name: "a made-up value in a hook's annotation is not the chart's mistake",
		tell: func(s *story) {
			weighted := core("ConfigMap", "note", "helm.sh/hook: post-install\nhelm.sh/hook-weight: example", "")
			s.renders(func(s *story) { s.render(weighted) }, setting(record.SettingMadeUp, "weight", `"example"`))
		},
	}, {
		name: "nor is a made-up field",
		tell: func(s *story) {
			made := setting(record.SettingMadeUp, "service", `{"example":"example"}`)
			s.renders(func(s *story) { s.render(core("Service", "web", "", "spec: {example: example}\n")) }, made)
		},
	}, {
		name: "a role that a hook has at its other event, beside one that it always has",
		tell: func(s *story) {
			both := hook("pre-install,pre-upgrade", -1)
			s.renders(func(s *story) {
				s.render(core("ServiceAccount", "certs", both, ""))
				s.render(doc(rbacVersion, "Role", "certs", both, rule("secrets", "create")))
				s.render(binding("certs", both, "{{ .Release.Namespace }}"))
				s.render(doc(rbacVersion, "Role", "later", "", rule("pods", "list")))
				s.render(doc(rbacVersion, "RoleBinding", "later", "",
					"roleRef: {kind: Role, name: later}\nsubjects: [{kind: ServiceAccount, name: certs}]\n"))
				s.render(runner("Job", "certs", hook("pre-install,pre-upgrade", 0), "certs", "gencerts", ""))
			}, webhook)
		},
	}, {
		name: "a fault is not reported again under the name that an override gives its object",
		tell: func(s *story) {
			own := s.render("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop\n")
			renamed := own
			renamed.Name = "example"
			v := s.renders(func(*story) {}, setting(record.SettingFilled, "fullnameOverride", `"example"`))
			v.Changed, v.Removed = []record.Manifest{renamed}, []record.Ref{own.Ref}
		},
		want: lines{"warning namespace-missing ConfigMap/shop"},
	}})
}

func TestCoverage(t *testing.T) {
	cleanup := switchedOn("cleanup")
	waiting := func(s *story) {
		s.install(core("ConfigMap", "settings", "", ""), 2, 22)
		job := newStory().render(runner("Job", "cleanup", hook("post-delete", 0), "cleanup", "kubectl delete secret token", ""))
		s.Outlines = []record.Outline{{
			Release:   "shop",
			Templates: []string{"templates/configmap-settings.yaml", job.Source.File, "templates/ingress.yaml"},
			Waiting:   []record.WaitingHook{{Manifest: job, Settings: record.Settings{cleanup}}},
		}}
	}
	ranInMode := func(mode record.Mode) func(*story) {
		return func(s *story) {
			waiting(s)
			s.variant(func(s *story) { s.ran(s.cleanup(rule("secrets", "get"), "tidy", "Succeeded"), 0).Mode = mode }, cleanup)
		}
	}
	for name, test := range map[string]struct {
		tell             func(*story)
		hooks, templates coverage.Counts
		caveat           string
	}{
		"not rendered": {waiting, coverage.Counts{Total: 1}, coverage.Counts{Total: 3, Rendered: 1, Ran: 1}, "1 hook not run"},
		"simulated": {
			ranInMode(record.ModeSimulated),
			coverage.Counts{Total: 1, Rendered: 1}, coverage.Counts{Total: 3, Rendered: 2, Ran: 2}, "1 hook not run",
		},
		"run": {ranInMode(""), coverage.Counts{Total: 1, Rendered: 1, Ran: 1}, coverage.Counts{Total: 3, Rendered: 2, Ran: 2}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			test.tell(s)
			result := judge.Judge(s.recording(), judge.Error)
			got := result.Coverage
			if got.Hooks != test.hooks || got.Templates != test.templates || result.Caveat != test.caveat {
				t.Errorf("got %+v with the caveat %q", got, result.Caveat)
			}
			if len(got.HooksNotRun) != got.Hooks.Total-got.Hooks.Ran {
				t.Errorf("the hooks that did not run are listed as %+v", got.HooksNotRun)
			}
		})
	}
	tell(t, []tale{{
		name: "a leftover names the hook that would have deleted it",
		tell: func(s *story) {
			waiting(s)
			pod := s.operator(rule("secrets", "create"))
			s.ran(pod, 0)
			s.child(pod, record.LinkCreator, core("Secret", "token", "", ""), 5, never)
		},
		want: lines{"error leftover Secret/token"},
		says: lines{
			"Job/cleanup deletes such objects, but did not render", "which waits for --set cleanup=true",
			"Job/cleanup, a post-delete hook, did not render: it waits for --set cleanup=true.",
		},
	}})
}
