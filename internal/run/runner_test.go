package run

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestHopelessWaitsEndEarly(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]string{
		"no-account":         `serviceaccount "nobody" not found`,
		"no-configmap":       `configmap "absent" not found`,
		"unschedulable":      "it cannot be scheduled",
		"identical-failures": "in the same way, with exit code 7: no luck",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := run(t, shared(t), "waits/"+name)
			p := r.Phase(record.PhaseUninstall)
			if p.Stop == nil || p.Stop.Object.String() != "Job/hook" || !strings.Contains(p.Stop.Cause, cause) {
				t.Errorf("the uninstall ended with %q and %+v, want a stop for %q", p.Error, p.Stop, cause)
			}
			if object(t, r, "Job/hook").Survived() {
				t.Error("Helm did not get to apply the hook-failed policy")
			}
		})
	}
}

func TestRunningHookIsLeftAlone(t *testing.T) {
	t.Parallel()
	expect(t, run(t, shared(t), "waits/slow"), judge.Pass)
}

func TestLogsOfInitContainersAndEarlierAttempts(t *testing.T) {
	t.Parallel()
	var got []string
	for _, c := range run(t, shared(t), "recorder/logs").Containers {
		for _, line := range c.Log {
			got = append(got, fmt.Sprintf("%s init=%v attempt=%d exit=%d %s: %s",
				c.Name, c.Init, c.Attempt, c.ExitCode, c.Image, line.Text))
		}
	}
	want := []string{
		"init init=true attempt=0 exit=0 localhost/lifecycle-toolbox:1: before",
		"main init=false attempt=0 exit=1 localhost/lifecycle-toolbox:1: first",
		"main init=false attempt=1 exit=0 localhost/lifecycle-toolbox:1: second",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestALongLogIsCutAndItsLastLineJudged(t *testing.T) {
	t.Parallel()
	result := expect(t, run(t, shared(t), "recorder/long-log"), judge.Fail, "hook-log Job/hook")
	expectMention(t, result.Unchecked, "part of it was not kept")
	expectMention(t, result.Findings[0].Evidence, "the last straw")
}

func TestRecordingHoldsNoSecrets(t *testing.T) {
	t.Parallel()
	r := run(t, shared(t), "recorder/secrets")
	var file bytes.Buffer
	must(t, record.Write(&file, r))
	for _, secret := range []string{"correct-horse-battery", "elpats-edam-kooh", "eyJhbGci"} {
		for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret))} {
			if strings.Contains(file.String(), form) {
				t.Errorf("the recording holds %s", form)
			}
		}
	}
	expectMention(t, []string{file.String()}, "db://u:[masked]@host")

	// A Secret's audit entries have no UID, and its origin is known all the same.
	made := object(t, r, "Secret/made")
	if made.Party != record.PartyRelease || made.Link != record.LinkCreator || made.Parent != r.Containers[0].Pod {
		t.Errorf("the hook's Secret is %q's, by %q from %q", made.Party, made.Link, made.Parent)
	}
	expect(t, r, judge.Fail, "leftover Secret/made")
}

func TestTemplateAppliesFromAnotherNamespace(t *testing.T) {
	t.Parallel()
	r := run(t, shared(t), "recorder/template")
	o := object(t, r, "ConfigMap/homeless")
	if o.Namespace != r.Release.ContextNamespace || o.Namespace == r.Release.Namespace || o.Survived() {
		t.Errorf("it went to %s, with the release in %s; survived: %v", o.Namespace, r.Release.Namespace, o.Survived())
	}
}

func TestGeneratedNamesAreDeleted(t *testing.T) {
	t.Parallel()
	r := run(t, shared(t), "manifests/list")
	deleted := 0
	for _, o := range r.Objects {
		if o.Party == record.PartyRelease && o.Deleted.By.User == record.UserInstaller && !o.Survived() {
			deleted++
		}
	}
	if deleted != 2 {
		t.Errorf("the installer deleted %d of its objects, want 2", deleted)
	}
	expect(t, r, judge.Pass)
}

func TestParallelScenariosDoNotTakeEachOthersPort(t *testing.T) {
	t.Parallel()
	for range 2 {
		t.Run("copy", func(t *testing.T) {
			t.Parallel()
			expect(t, run(t, shared(t), "recorder/node-port"), judge.Pass)
		})
	}
}

func TestNeighboursRespectWhatTheChartInsistsOn(t *testing.T) {
	t.Parallel()
	r := run(t, shared(t), "picky/neighbour")
	expectMention(t, expect(t, r, judge.Pass).Unchecked, "could not be installed as app-2")
	if others := r.Probes[0].Neighbours; len(others) != 1 || !strings.HasPrefix(others[0].Namespace, "tenant-") {
		t.Errorf("got the neighbours %+v, want one in another tenant's namespace", others)
	}
}

// Admission and the garbage collector each learn of a new CRD up to 30 s late.
// Before that, the denial would be missed and the other child left behind.
func TestOwnerOfANewKind(t *testing.T) {
	t.Parallel()
	r := run(t, started(t, embedded), "operator/new-kind")
	expect(t, r, judge.Pass, "rbac-denied Deployment/operator")
	if child := object(t, r, "ConfigMap/plain"); child.Link != record.LinkOwner || child.Survived() {
		t.Errorf("the child came by %q; survived: %v", child.Link, child.Survived())
	}
}

func TestSharingAClusterIsRecordedAndCostsNoCheck(t *testing.T) {
	t.Parallel()
	r := run(t, shared(t), "waits/plain")
	if result := expect(t, r, judge.Pass); len(r.Gaps) != 1 || r.Gaps[0].Kind != record.GapShared || len(result.Unchecked) > 0 {
		t.Errorf("got the gaps %+v, and unchecked %q", r.Gaps, result.Unchecked)
	}
}

func TestOnlySkips(t *testing.T) {
	t.Parallel()
	expectMention(t, expect(t, run(t, shared(t), "recorder/too-new"), judge.Skipped).Reasons, "only for Kubernetes >=2")
}

func TestStandInCRDs(t *testing.T) {
	t.Run("are made for rendered kinds, hooks and roles", func(t *testing.T) {
		result := expect(t, run(t, shared(t), "standins/nobody-defines"), judge.Pass)
		expectMention(t, result.Unchecked,
			"servicemonitors.monitoring.example.com, gateways.net.example.com, challenges.acme.example.com")
	})
	t.Run("never come ahead of the chart's own", func(t *testing.T) {
		r := run(t, shared(t), "standins/hook-defines")
		crd := object(t, r, "CustomResourceDefinition/widgets.example.com")
		if crd.Party != record.PartyRelease || r.Phase(record.PhaseInstall).Error != "" {
			t.Errorf("the CRD is the %s's, and the install ended with %q", crd.Party, r.Phase(record.PhaseInstall).Error)
		}
	})
	for name, blamed := range map[string]string{"built-in-group": "PodSecurityPolicy/app", "turned-off": "Release/app"} {
		t.Run(name, func(t *testing.T) {
			expect(t, run(t, shared(t), "standins/"+name), judge.Fail, "install-failed "+blamed)
		})
	}
}

func TestWreckageDoesNotReachTheNextScenario(t *testing.T) {
	h := shared(t)
	for _, name := range []string{"wreck", "deletes-storage-class"} {
		if result := judge.Judge(run(t, h, "wreckage/"+name), judge.Error); result.Verdict != judge.Fail {
			t.Errorf("%s: verdict %s %q, want fail", name, result.Verdict, result.Reasons)
		}
		for _, gap := range expect(t, run(t, h, "wreckage/innocent"), judge.Pass).Gaps {
			if gap.Kind != "hook-not-reached" { // the common chart has a hook that this case leaves off
				t.Errorf("after %s: unchecked: %s", name, gap.Message)
			}
		}
	}
}

// The hook runs in the ordinary lifecycle only, and its script is in both.
func TestAProbeHoldsNoSecretOfAnotherLifecycle(t *testing.T) {
	t.Parallel()
	r := run(t, shared(t), "recorder/secret-of-one-lifecycle")
	var file bytes.Buffer
	must(t, record.Write(&file, r))
	if len(r.Probes) != 1 || strings.Contains(file.String(), "tr0ub4dor") {
		t.Errorf("want one probe and no secret, got:\n%s", &file)
	}
	manifests := r.Probes[0].Release.Manifests
	expectMention(t, []string{string(manifests[len(manifests)-1].Body)}, "--from-literal=k=[masked]")
}

func TestCloseEndsTheRunsUnderWay(t *testing.T) {
	t.Parallel()
	h := started(t, embedded)
	installed, ended := make(chan struct{}, 2), make(chan error, 2)
	// One has the cluster, and the other waits for its turn.
	for range 2 {
		p := planCase(t, h, "waits/plain")
		p.BeforeUninstall = func(ctx context.Context, _ plan.Live) error {
			installed <- struct{}{}
			<-ctx.Done()
			return nil
		}
		go func() {
			_, err := h.Run(t.Context(), p)
			ended <- err
		}()
	}
	<-installed
	must(t, h.Close())
	for range 2 {
		if err := <-ended; !errors.Is(err, pool.ErrNotStarted) {
			t.Errorf("got %v, want %v", err, pool.ErrNotStarted)
		}
	}
	if h.Config() != nil {
		t.Error("a cluster is up after Close")
	}
}
