package run

import (
	"bytes"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/toolbox"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func findingOf(t *testing.T, result judge.Result, check string) judge.Finding {
	t.Helper()
	at := slices.IndexFunc(result.Findings, func(f judge.Finding) bool { return f.Check == check })
	if at < 0 {
		t.Fatalf("no %s among %+v", check, result.Findings)
	}
	return result.Findings[at]
}

func TestStacks(t *testing.T) {
	t.Parallel()
	h := shared(t)
	t.Run("each release is judged, and probed on those before it", func(t *testing.T) {
		t.Parallel()
		r := run(t, h, "stacks/two")
		result := expect(t, r, judge.Fail, "leftover Secret/token", "reinstall Secret/token")
		if f := findingOf(t, result, "leftover"); f.Release != "app" || !strings.HasSuffix(f.Source.File, "chart/templates/hook.yaml") {
			t.Errorf("got %+v", f)
		}
		var order []string
		for _, p := range r.Phases[1:] {
			order = append(order, string(p.Name)+" "+p.Release)
		}
		want := []string{"install base", "install ", "afterInstall ", "uninstall ", "settle ", "uninstall base", "settle base"}
		if !slices.Equal(order, want) {
			t.Errorf("the phases are %q", order)
		}
	})
	t.Run("a failure keeps the later ones out", func(t *testing.T) {
		t.Parallel()
		result := expect(t, run(t, h, "stacks/first-fails"), judge.Fail, "hook-serviceaccount Job/hook", "install-failed Job/hook")
		expectMention(t, result.Unchecked, "app was not installed, since the install of base failed")
	})
	t.Run("a required operator's denial counts only where the release fails", func(t *testing.T) {
		t.Parallel()
		result := expect(t, run(t, h, "stacks/denied-operator"), judge.Fail, "rbac-denied Deployment/operator")
		if f := result.Findings[0]; f.Release != "operator" || f.Source.File != "../operator/templates/all.yaml" || f.Withheld == "" {
			t.Errorf("got %+v", f)
		}
		expect(t, run(t, h, "stacks/denied-in-vain"), judge.Pass)
	})
	t.Run("a rendered HelmRelease is installed or named", func(t *testing.T) {
		t.Parallel()
		r := run(t, h, "stacks/renders-releases")
		result := expect(t, r, judge.Fail, "keep-policy ConfigMap/from-secret", "leftover-hook ConfigMap/hook")
		bothGone := !object(t, r, "ServiceAccount/goes").Survived() && !object(t, r, "HelmRelease/inner").Survived()
		if result.Findings[0].Release != "inner" || !bothGone {
			t.Errorf("got %+v", result.Findings)
		}
		expectMention(t, []string{string(object(t, r, "ServiceAccount/goes").State)}, `"helm.toolkit.fluxcd.io/name":"inner"`)
		expectMention(t, result.Unchecked, "HelmRelease/afar was not installed: its source ExternalArtifact/unknown cannot be found")
	})
}

func TestWhatOnlyOneInstallerShows(t *testing.T) {
	t.Parallel()
	h := shared(t)
	result := expect(t, run(t, h, "stacks/every-sync"), judge.Fail, "upgrade-damage PersistentVolumeClaim/data")
	expectMention(t, findingOf(t, result, "upgrade-damage").Evidence, "only under Argo CD: it runs install hooks on every sync")
	if f := findingOf(t, result, "keep-policy"); f.Code != "crd" || f.Severity != judge.Warning {
		t.Errorf("got %+v", f)
	}
	result = expect(t, run(t, h, "stacks/from-a-registry"), judge.Fail, "install-failed PersistentVolumeClaim/data")
	expectMention(t, result.Findings[0].Evidence, "only under Flux: with an OCIRepository")
}

func TestHelm4IsBuiltIn(t *testing.T) {
	t.Parallel()
	h := started(t, Options{HelmVersion: "4", Cluster: cluster.Options{Type: cluster.Embedded, PullNever: true}})
	r := run(t, h, "helms/slow-hook")
	expectMention(t, []string{string(object(t, r, "ConfigMap/numbers").State)}, `"big":"10000000"`)
	findingOf(t, expect(t, r, judge.Pass), "hook-serviceaccount")
	if !strings.HasPrefix(r.Environment.Helm, "4.") {
		t.Errorf("recorded Helm %s", r.Environment.Helm)
	}
	r = run(t, h, "waits/no-account")
	if p := r.Phase(record.PhaseUninstall); p.Stop == nil || object(t, r, "Job/hook").Survived() {
		t.Errorf("Helm did not take the hopeless hook for failed: %+v", p)
	}
}

func TestChartsRunWithoutASetUp(t *testing.T) {
	t.Parallel()
	h := shared(t)
	t.Run("what a chart asks for stands in", func(t *testing.T) {
		r := run(t, h, "stacks/asks")
		expect(t, r, judge.Pass)
		expectMention(t, []string{string(object(t, r, "ConfigMap/seen").State)}, `{"cores":"2","openshift":"false","widgets":"false"}`)
		object(t, r, "ServiceMonitor/metrics")
		_, err := h.Run(t.Context(), planCase(t, h, "stacks/asks-without-stand-ins"))
		if err == nil || !strings.Contains(err.Error(), "lookup asks for example.com/v1 Size") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a stand-in holds its finalizer for a while", func(t *testing.T) {
		r := run(t, h, "stacks/held")
		expect(t, r, judge.Fail, "rbac-denied Job/hook", "hook-log Job/hook")
		if db := object(t, r, "Database/db"); db.Gone.Sub(db.Deleted.At) < 4*time.Second {
			t.Errorf("it was deleted at %s, and gone at %s", db.Deleted.At, db.Gone)
		}
	})
	t.Run("steps set owners and a status, and wait for them", func(t *testing.T) {
		expect(t, run(t, h, "stacks/steps"), judge.Pass)
	})
}

func TestALoadedImageRunsBesideASimulatedSidecar(t *testing.T) {
	t.Parallel()
	h, s := shared(t), load(t, "stacks/loaded")
	var files bytes.Buffer
	must(t, toolbox.WriteRootFS(t.Context(), &files, toolbox.Host, "true"))
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompressionLevel(0))
	must(t, err)
	image, err := mutate.AppendLayers(empty.Image, layer)
	must(t, err)
	config, err := image.ConfigFile()
	must(t, err)
	config.OS, config.Architecture = "linux", runtime.GOARCH
	image, err = mutate.ConfigFile(image, config)
	must(t, err)
	archive := filepath.Join(t.TempDir(), "operator.tar")
	must(t, tarball.WriteToFile(archive, name.MustParseReference("localhost/operator:dev"), image))
	s.LoadImages = []string{archive}
	p, err := h.Plan(t.Context(), s)
	must(t, err)
	r, err := h.Run(t.Context(), p)
	must(t, err)
	result := expect(t, r, judge.Pass)
	operatorRan := slices.ContainsFunc(r.Containers, func(c record.Container) bool { return c.Name == "operator" && c.Mode == "" })
	if result.Caveat != "1 sidecar simulated" || !operatorRan {
		t.Errorf("the caveat is %q; unchecked: %q", result.Caveat, result.Unchecked)
	}
}
