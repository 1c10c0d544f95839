package layers

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lifecycle/lifecycle/"

// order lists the folders from the base up. A package may import only from its own folder and from earlier ones.
var order = []string{
	"hack",
	"pkg/record",
	"internal/text",
	"internal/sys",
	"internal/model",
	"internal/plan",
	"pkg/scenario",
	"internal/cluster",
	"internal/record",
	"internal/run",
	"pkg/harness",
	"internal/judge",
	"pkg/assert",
	"internal/report",
	"internal/fix",
	"internal/cli",
	"pkg/e2e",
	"cmd", "bench", "scenarios", "test",
}

// pureFolders work on data alone, so they depend on none of the clients, however indirectly.
var (
	pureFolders = []string{"pkg/record", "internal/model", "internal/judge", "pkg/assert"}
	clients     = []string{
		"k8s.io/client-go", "helm.sh/", "sigs.k8s.io/kind", "sigs.k8s.io/controller-runtime", "go.etcd.io/", "os/exec",
	}
)

// goPackage is a package of this module. The module's own packages are named by their folders.
type goPackage struct {
	folder                string
	imports, dependencies []string
}

func listPackages(t *testing.T) []goPackage {
	t.Helper()
	const format = "{{.ImportPath}}|{{join .Imports ` `}}|{{join .Deps ` `}}"
	listing, err := exec.Command("go", "list", "-f", format, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	var packages []goPackage
	for line := range strings.Lines(strings.ReplaceAll(string(listing), module, "")) {
		fields := strings.Split(line, "|")
		packages = append(packages, goPackage{fields[0], strings.Fields(fields[1]), strings.Fields(fields[2])})
	}
	return packages
}

// position returns the index of the folder that holds a package, or -1.
func position(folders []string, name string) int {
	return slices.IndexFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

func TestImportsFollowTheOrder(t *testing.T) {
	for _, p := range listPackages(t) {
		own := position(order, p.folder)
		if own < 0 {
			t.Errorf("%s is in none of the folders", p.folder)
		}
		for _, imported := range p.imports {
			if position(order, imported) > own {
				t.Errorf("%s imports %s, which comes later", p.folder, imported)
			}
		}
	}
}

func TestJudgingNeedsNoClient(t *testing.T) {
	for _, p := range listPackages(t) {
		if position(pureFolders, p.folder) < 0 {
			continue
		}
		for _, dependency := range p.dependencies {
			if slices.ContainsFunc(clients, func(client string) bool { return strings.HasPrefix(dependency, client) }) {
				t.Errorf("%s depends on %s", p.folder, dependency)
			}
		}
	}
}

func TestInternalHoldsOnlyTheSteps(t *testing.T) {
	entries, err := os.ReadDir("../../internal")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if !slices.Contains(order, "internal/"+entry.Name()) {
			t.Errorf("internal/%s is no step: move it into one", entry.Name())
		}
	}
}
