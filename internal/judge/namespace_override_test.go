package judge_test

import (
	"strings"
	"testing"
)

func TestWhatIgnoresANamespaceOverride(t *testing.T) {
	// moved renders an object whose namespace comes from the values.
	moved := func(s *story, text string) {
		s.Release.NamespacesInValues = []string{"elsewhere"}
		m := s.render(strings.Replace(text, "{{ .Release.Namespace }}", "elsewhere", 1))
		s.Release.Files[m.Source.File] = strings.Replace(text, ".Release.Namespace", ".Values.namespaceOverride", 1)
	}
	web := runner("Deployment", "web", "", "default", "serve", "")
	webhook := func(namespace string) string {
		return doc("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "web",
			"cert-manager.io/inject-ca-from: "+namespace+"/tls", "")
	}
	certificate := doc("cert-manager.io/v1", "Certificate", "tls", "", "")
	tell(t, []tale{
		{
			name: "an object stays behind",
			tell: func(s *story) {
				moved(s, web)
				s.render(core("Service", "web", "", ""))
			},
			want:  lines{"warning namespace-wrong Service/web", "note namespace-wrong Deployment/web"},
			codes: "left-behind from-values",
		},
		{
			name: "only one workload is moved",
			tell: func(s *story) {
				moved(s, web)
				s.render(runner("Deployment", "worker", "", "default", "work", ""))
			},
			want: lines{"note namespace-wrong Deployment/web"},
		},
		{
			name: "the CA is sought in the release's namespace",
			tell: func(s *story) {
				moved(s, certificate)
				s.render(webhook("tenant"))
			},
			want: lines{"error namespace-wrong ValidatingWebhookConfiguration/web", "note namespace-wrong Certificate/tls"},
		},
		{
			name: "the CA is sought where it is",
			tell: func(s *story) {
				s.render(certificate)
				s.render(webhook("tenant"))
			},
		},
	})
}
