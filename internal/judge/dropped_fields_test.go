package judge_test

import (
	"testing"
)

func TestUnknownField(t *testing.T) {
	const shallow = "    securityContext:\n          runAsUser: 1000"
	widget := func(sent, stored string) func(*story) {
		return func(s *story) {
			o := s.install(doc("example.com/v1", "Widget", "mine", "", sent), 2, 21)
			set(o, stored)
		}
	}
	tell(t, []tale{
		{
			name:  "indented too little in a hook",
			tell:  func(s *story) { s.render(runner("Job", "tidy", hook("pre-delete", 0), "default", "true", shallow)) },
			want:  lines{"error unknown-field Job/tidy"},
			codes: "misplaced",
			says:  lines{"containers[0].runAsUser", "lies in spec.template.spec.containers[0].securityContext"},
		},
		{
			name:  "indented too much in a workload",
			tell:  func(s *story) { s.render(runner("Deployment", "web", "", "default", "true", "    hostNetwork: true")) },
			want:  lines{"warning unknown-field Deployment/web"},
			codes: "misplaced",
			says:  lines{"Indent hostNetwork so that it lies in spec.template.spec."},
		},
		{
			name:  "misspelt",
			tell:  func(s *story) { s.render(core("ServiceAccount", "web", "", "imagePullSecret: [{name: a}]")) },
			want:  lines{"warning unknown-field ServiceAccount/web"},
			codes: "unknown",
			says:  lines{"Write imagePullSecrets for imagePullSecret."},
		},
		{
			name: "a newer Kubernetes may know it",
			tell: func(s *story) {
				s.Environment.Kubernetes = "1.99.0"
				s.render(core("ServiceAccount", "web", "", "novelty: true"))
			},
		},
		{name: "it is empty", tell: func(s *story) { s.render(core("ServiceAccount", "web", "", "spec: {a: null}")) }},
		{name: "a map takes any key", tell: func(s *story) { s.render(core("ConfigMap", "web", "", "data: {anything: a}")) }},
		{
			name:  "a CRD's schema prunes it",
			tell:  widget("spec: {parts: [{size: 1, colour: red}]}", "spec: {parts: [{size: 1}]}"),
			want:  lines{"warning unknown-field Widget/mine"},
			codes: "unknown",
			says:  lines{"Widget has no field spec.parts[0].colour"},
		},
		{name: "a webhook omits a zero", tell: widget("spec: {size: 0, on: false}", "spec: {defaulted: 1}")},
	})
}
