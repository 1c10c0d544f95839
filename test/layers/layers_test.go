package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lifecycle/lifecycle/"

// layers says what each package may import, besides the base and its own row.
// A package's folders belong to it.
var layers = []struct {
	name, packages, also string
	// pure rows import no client, however indirectly.
	pure bool
}{
	{"record", "pkg/record", "", true},
	{"facts", "kube catalog prose ordered shellscript stack", "", true},
	{"text", "terminal userfile repository errline suggest cache download rundir child interrupt", "", false},
	{"plan", "pkg/scenario scenariofile chart manifest standin plant gitops", "", false},
	{"cluster", "cluster toolbox hack", "", false},
	{"install", "install proxy", "plan", false},
	{"observe", "observe redact stall", "cluster manifest proxy", false},
	{"run", "run pkg/harness", "plan cluster install observe", false},
	{"index", "index", "", true},
	{"edit", "edit", "", true},
	{"judge", "pkg/assert", "index edit", true},
	{"report", "report progress adopt fix", "plan index edit judge", false},
	{"entry", "cli config suite doctor pkg/e2e cmd bench scenarios test testfiles", "*", false},
}

func rowOf(name string) (row int, listed string) {
	for i, layer := range layers {
		for listed := range strings.FieldsSeq(layer.packages) {
			if strings.HasPrefix(strings.TrimPrefix(name, "internal/")+"/", listed+"/") {
				return i, listed
			}
		}
	}
	return -1, ""
}

func TestImports(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", "{{.ImportPath}}|{{join .Imports ` `}}|{{join .Deps ` `}}", module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "./")) {
		fields := strings.Split(line, "|")
		name := strings.TrimPrefix(fields[0], "./")
		row, _ := rowOf(name)
		if row < 0 {
			t.Errorf("%s is in no layer", name)
			continue
		}
		layer := layers[row]
		for imported := range strings.FieldsSeq(fields[1]) {
			imported, ours := strings.CutPrefix(imported, "./")
			other, listed := rowOf(imported)
			if !ours || other < 0 || layer.also == "*" {
				continue
			}
			const base = 2 // the first rows, each of which may import those above it
			also := strings.Fields(layer.also)
			if other != row && other > min(row, base) && !slices.Contains(also, layers[other].name) && !slices.Contains(also, listed) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
		for dependency := range strings.FieldsSeq(fields[2]) {
			for _, client := range []string{"k8s.io/client-go", "helm.sh/", "sigs.k8s.io/kind", "sigs.k8s.io/controller-runtime", "go.etcd.io/", "os/exec"} {
				if layer.pure && strings.HasPrefix(dependency, client) {
					t.Errorf("%s depends on %s", name, dependency)
				}
			}
		}
	}
}
