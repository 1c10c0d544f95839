package judge_test

import (
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// shellHook writes a hook Job that runs a script with "sh -c". further is more lines of its pod's spec.
func shellHook(event, script, further string) string {
	job := runner("Job", "tidy", hook(event, 0), "default", script, further)
	return strings.Replace(job, "args:", "command: [sh, -c]\n          args:", 1)
}

func TestHookCommand(t *testing.T) {
	renders := func(event, script, further string) func(*story) {
		return func(s *story) { s.render(shellHook(event, script, further)) }
	}
	tell(t, []tale{
		{
			name:  "a second command in the list",
			tell:  renders("pre-install", "kubectl apply -f a", "      - kubectl apply -f b"),
			want:  lines{"error hook-command Job/tidy"},
			codes: "ignored-argument",
			says:  lines{"never runs: kubectl apply -f b"},
		},
		{
			name:  "a deletion that needs its object",
			tell:  renders("pre-delete", "kubectl delete secret keys", ""),
			want:  lines{"warning hook-command Job/tidy"},
			codes: "strict-delete",
			says:  lines{"the release cannot be uninstalled"},
		},
		{
			name: "the retry probe has tried it",
			tell: func(s *story) {
				s.render(shellHook("pre-delete", "kubectl delete secret keys", ""))
				s.probe(record.ProbeRetry, func(*story) {})
			},
		},
		{
			name: "a failed Job keeps its name",
			tell: func(s *story) {
				s.render(strings.Replace(shellHook("pre-delete", "true", ""), "before-hook-creation,", "", 1))
			},
			want:  lines{"warning hook-command Job/tidy"},
			codes: "name-taken",
		},
		{
			name: "an image without a shell",
			tell: func(s *story) {
				s.render(strings.Replace(shellHook("pre-delete", "true", ""), "tools:1", "rancher/kubectl:v1.34.1", 1))
			},
			want:  lines{"warning hook-command Job/tidy"},
			codes: "no-shell",
		},
		{name: "it is no delete hook", tell: renders("post-install", "kubectl delete secret keys", "")},
	})
}

func TestAHookOnAnotherCluster(t *testing.T) {
	const nonRoot = "securityContext: {runAsNonRoot: true}"
	beside := func(ofWorkload, ofHook string) func(*story) {
		return func(s *story) {
			s.render(runner("Deployment", "web", "", "default", "serve", ofWorkload))
			s.render(shellHook("pre-delete", "true", ofHook))
		}
	}
	tell(t, []tale{
		{
			name:  "only the hook may run as root",
			tell:  beside(nonRoot, ""),
			want:  lines{"warning hook-portability Job/tidy"},
			codes: "security-context",
			says:  lines{"runAsNonRoot != true"},
		},
		{
			name: "most workloads have a pull secret",
			tell: func(s *story) {
				const secret = "imagePullSecrets: [{name: registry}]"
				s.render(runner("Deployment", "demo", "", "default", "serve", ""))
				s.render(runner("Deployment", "worker", "", "default", "work", secret))
				beside(secret, "")(s)
			},
			want:  lines{"warning hook-portability Job/tidy"},
			codes: "pull-secrets",
		},
		{name: "neither may", tell: beside(nonRoot, nonRoot)},
		{name: "both may", tell: beside("", "")},
		{
			name: "its tag is the cluster's version",
			tell: func(s *story) {
				s.render(shellHook("pre-delete", "true", ""))
				s.Release.Manifests[0].ImageTakesVersionSuffix = true
			},
			want:  lines{"warning hook-portability Job/tidy"},
			codes: "image-tag",
		},
	})
}

func TestTheShellComplains(t *testing.T) {
	tell(t, []tale{{
		name: "two lines are joined",
		tell: func(s *story) {
			pod := s.cleanup(rule("pods", "get"), "set -o pipefailkubectl get pods", "Succeeded")
			s.ran(pod, 0, "bash: line 1: set: pipefailkubectl: invalid option name")
		},
		want: lines{"error hook-log Job/cleanup"},
		says: lines{"The shell could not run a line of its script.", "join lines"},
	}})
}

func TestAHookOutsideTheNamespaceThatItEmpties(t *testing.T) {
	tell(t, []tale{{
		name: "it is not moved",
		tell: func(s *story) {
			s.render(core("Namespace", "shop-tenant", "", ""))
			s.render(strings.Replace(shellHook("pre-delete", "true", ""), "{{ .Release.Namespace }}", "platform", 1))
		},
		want:  lines{"error namespace-wrong Job/tidy"},
		says:  lines{"If it belongs there"},
		omits: lines{"+ "},
	}})
}

func TestAHookAnnotationOnThePod(t *testing.T) {
	job := runner("Job", "migrate", "", "default", "true", "") + "    metadata: {annotations: {helm.sh/hook: pre-upgrade}}\n"
	tell(t, []tale{{
		name:  "the Job is no hook",
		tell:  func(s *story) { s.render(job) },
		want:  lines{"warning hook-annotation Job/migrate"},
		codes: "on-pod",
	}})
}
