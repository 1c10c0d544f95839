package judge_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The tales in this file are about what a chart's author has decided, and about what used to pass in silence.

func TestWhatTheValuesSayOfPVCs(t *testing.T) {
	with := func(key string, effect record.Effect) func(*story) {
		return func(s *story) {
			database(s, "")
			s.Release.Manifests[0].Choices = []record.Choice{{Key: key, Value: "true", Effect: effect}}
		}
	}
	const pvc = " leftover-pvc PersistentVolumeClaim/data-db-0"
	tell(t, []tale{
		{
			name:  "Retain behind a switch",
			tell:  with("policy.enabled", record.EffectRetainPVCs),
			want:  lines{"note" + pvc},
			codes: "declared",
		},
		{
			name: "a switch that would delete them",
			tell: with("autoDeletePVC", record.EffectDeletePVCs),
			want: lines{"note" + pvc},
			says: lines{"With `autoDeletePVC=true` the uninstall deletes it"},
		},
		{
			name: "Delete behind a switch says nothing of staying",
			tell: with("policy.enabled", record.EffectDeletePVCs),
			want: lines{"error" + pvc},
			says: lines{"with the value `policy.enabled=true`"},
		},
		{
			name: "the severity of one code",
			tell: func(s *story) {
				with("policy.enabled", record.EffectRetainPVCs)(s)
				s.Policy.Severity = map[string]string{"leftover-pvc/declared": "error", "leftover-pvc": "warning"}
			},
			want: lines{"error" + pvc},
		},
	})
}

func TestAPVCCanBeDeclaredToStay(t *testing.T) {
	s := newStory()
	database(s, "")
	found := judge.Judge(s.recording(), judge.Error).Findings[0]
	want := lines{"  persistentVolumeClaimRetentionPolicy:", "    whenDeleted: Retain"}
	if len(found.KeepingEdits) != 1 || !slices.Equal(found.KeepingEdits[0].New, want) {
		t.Errorf("got the edits %+v, want one with %q", found.KeepingEdits, want)
	}
}

func TestWhatTheUninstallTakesWithIt(t *testing.T) {
	claim := core("PersistentVolumeClaim", "data", "", "status: {phase: Bound}")
	tell(t, []tale{
		{
			name:  "a rendered PVC",
			tell:  func(s *story) { s.install(claim, 2, 21) },
			want:  lines{"note collateral PersistentVolumeClaim/data"},
			codes: "takes-volume",
			says:  lines{"+     helm.sh/resource-policy: keep"},
		},
		{
			name: "a CRD that a value would keep",
			tell: func(s *story) {
				s.install(crd("widgets.example.com", "", ""), 2, 21)
				s.Release.Manifests[0].Choices = []record.Choice{{Key: "keepCrds", Value: "true", Effect: record.EffectKeep}}
				s.Release.Files["values.yaml"] = "keepCrds: false\n"
			},
			want:  lines{"warning collateral CustomResourceDefinition/widgets.example.com"},
			says:  lines{"values.yaml:1, Set the chart's value `keepCrds=true`", "+ keepCrds: true"},
			omits: lines{"helm.sh/resource-policy"},
		},
	})
}

// mounting writes a workload whose container mounts a volume. mount is further fields of the mount.
func mounting(kind, name, annotations, volume, mount string) string {
	text := runner(kind, name, annotations, "default", "work", "volumes: [{name: v, "+volume+"}]")
	return strings.Replace(text, "image: tools:1",
		"image: tools:1\n          volumeMounts: [{name: v, mountPath: /v, "+mount+"}]", 1)
}

func TestFilesOnNodes(t *testing.T) {
	agent := func(path, mount string) string {
		return mounting("DaemonSet", "agent", "", "hostPath: {path: "+path+"}", mount)
	}
	renders := func(texts ...string) func(*story) {
		return func(s *story) {
			for _, text := range texts {
				s.render(text)
			}
		}
	}
	tell(t, []tale{
		{
			name:  "a folder of its own",
			tell:  renders(agent("/var/lib/agent", "")),
			want:  lines{"note leftover DaemonSet/agent"},
			codes: "host-path",
			says:  lines{"/var/lib/agent stays on every node"},
		},
		{name: "read-only", tell: renders(agent("/var/lib/agent", "readOnly: true"))},
		{name: "the node's own", tell: renders(agent("/var/run/agent", ""))},
		{
			name: "a delete hook mounts it",
			tell: renders(agent("/var/lib/agent", ""), mounting("Job", "wipe", hook("post-delete", 0), "hostPath: {path: /var/lib}", "")),
		},
	})
}

func TestACSIDriverThatGoesWithItsUsers(t *testing.T) {
	withDriver := func(annotations, volume string, more func(*story)) func(*story) {
		return func(s *story) {
			s.render(mounting("DaemonSet", "driver", annotations,
				"hostPath: {path: /var/lib/kubelet/plugins/disk.example.com}}, {hostPath: {path: /var/lib/kubelet/plugins_registry}", ""))
			s.render(mounting("Deployment", "web", "", volume, ""))
			more(s)
		}
	}
	const inline = "csi: {driver: disk.example.com}"
	nothing := func(*story) {}
	want := lines{"warning csi-driver Deployment/web"}
	tell(t, []tale{
		{name: "an inline volume", tell: withDriver("", inline, nothing), want: want, codes: "removed-first"},
		{
			name: "a claim of its class",
			tell: withDriver("", "persistentVolumeClaim: {claimName: data}", func(s *story) {
				s.render(core("PersistentVolumeClaim", "data", "", "spec: {storageClassName: fast}"))
				s.render(doc("storage.k8s.io/v1", "StorageClass", "fast", "", "provisioner: disk.example.com"))
			}),
			want: want,
		},
		{name: "another driver", tell: withDriver("", "csi: {driver: other.example.com}", nothing)},
		{name: "the driver is kept", tell: withDriver("helm.sh/resource-policy: keep", inline, nothing)},
		{
			name: "a hook removes the pods first",
			tell: withDriver("", inline, func(s *story) {
				s.render(runner("Job", "stop", hook("pre-delete", 0), "default", "kubectl scale deploy/web --replicas=0", ""))
			}),
		},
	})
}

func TestAnAcceptedFaultStaysAcceptedWhenItsNeighbourIsMended(t *testing.T) {
	s := newStory()
	s.Policy.Allow = []record.Rule{{Check: "namespace-missing", Code: "unset", Object: "Secret/b"}}
	s.render(core("Secret", "a", "", ""))
	s.render("apiVersion: v1\nkind: Secret\nmetadata:\n  name: b\n")
	if result := judge.Judge(s.recording(), judge.Error); result.Verdict != judge.Pass || len(result.UnusedAllow) > 0 {
		t.Errorf("%s, with the unused entries %v:\n%s", result.Verdict, result.UnusedAllow, textOf(result))
	}
}
