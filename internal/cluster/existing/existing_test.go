package existing_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/existing"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

// A real cluster is reached in package provide. These servers answer as only a vendor's or a broken one does.
func TestStart(t *testing.T) {
	answers := map[string]string{
		"plain": `{"gitVersion": "v1.34.3"}`, "eks": `{"gitVersion": "v1.31.4-eks-2d5f260"}`, "k3s": `{"gitVersion": "v1.30.2+k3s1"}`,
		"portal": "<html>",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answer, ok := answers[strings.TrimSuffix(r.URL.Path[1:], "/version")]; ok {
			_, _ = io.WriteString(w, answer)
		} else {
			http.Error(w, "who are you", http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	var contexts, clusters string
	for _, name := range []string{"plain", "eks", "k3s", "portal", "locked"} {
		contexts += fmt.Sprintf("- {name: %s, context: {cluster: %[1]s}}\n", name)
		clusters += fmt.Sprintf("- {name: %s, cluster: {server: '%s/%[1]s'}}\n", name, server.URL)
	}
	testfiles.Tree{"config": "current-context: plain\ncontexts:\n" + contexts + "clusters:\n" + clusters}.Enter(t)
	t.Setenv("KUBECONFIG", "config")

	for _, test := range []struct{ context, asked, version, err string }{
		{version: "1.34.3"},
		{context: "eks", asked: "1.31.4", version: "1.31.4"},
		{context: "k3s", version: "1.30.2"},
		{context: "eks", asked: "1.34.3", err: `the cluster of context "eks" has Kubernetes 1.31.4, not 1.34.3`},
		{context: "portal", err: `the cluster of context "portal" does not answer: reading its version`},
		{context: "locked", err: `the cluster of context "locked" does not answer`},
	} {
		var notices strings.Builder
		c, err := existing.Start(t.Context(), cluster.Options{KubeContext: test.context, Version: test.asked, Notices: &notices})
		name := cmp.Or(test.context, "plain")
		if want := fmt.Sprintf("Using the existing cluster of context %q, at %s/%[1]s.\n", name, server.URL); notices.String() != want {
			t.Errorf("the notice is %q, want %q", &notices, want)
		}
		if err != nil || test.err != "" {
			if test.err == "" || !strings.HasPrefix(fmt.Sprint(err), test.err) {
				t.Errorf("%s: error %v, want %q", name, err, test.err)
			}
			continue
		}
		if info := c.Info(); info.Type != cluster.Existing || info.Version != test.version {
			t.Errorf("%s: %+v, want version %s", name, info, test.version)
		}
		_, auditErr := c.Audit(t.Context())
		if _, loadErr := c.LoadImage(t.Context(), "shop:1"); !errors.Is(auditErr, cluster.ErrNoAudit) || loadErr == nil {
			t.Errorf("%s: Audit gives %v, and LoadImage %v", name, auditErr, loadErr)
		}
	}
}

func TestValidate(t *testing.T) {
	testfiles.Tree{"empty": "", "broken": "contexts: [", "dangling": "contexts: [{name: c, context: {cluster: absent}}]"}.Enter(t)
	t.Setenv("KUBECONFIG", "empty")
	for want, opts := range map[string]cluster.Options{
		"the kubeconfig has no current context": {},
		`empty has no context "staging"`:        {Kubeconfig: "empty", KubeContext: "staging"},
		"reading the kubeconfig: stat absent":   {Kubeconfig: "absent"},
		"reading the kubeconfig: error loading": {Kubeconfig: "broken"},
		`dangling, context "c": `:               {Kubeconfig: "dangling", KubeContext: "c"},
	} {
		if err := existing.Validate(opts); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}
