package promise

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cli"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	_ "github.com/lifecycle/lifecycle/pkg/e2e" // so that a change to it voids go test's cached result
)

var update = flag.Bool("update", false, "add what is new to the list")

// The list only grows: -update never takes a line out.
func TestPromisedListIsCurrent(t *testing.T) {
	const path = "promised.txt"
	offered := slices.Concat(goAPI(t), commandLine(t))
	for _, name := range scenariofile.CheckNames() {
		offered = append(offered, "check "+name)
	}
	for _, name := range scenariofile.ProbeNames() {
		offered = append(offered, "probe "+name)
	}
	all := slices.Clone(offered)
	for line := range strings.Lines(testfiles.Read(t, path)) {
		if line = strings.TrimSpace(line); !slices.Contains(offered, line) {
			t.Errorf("promised, and now gone or changed: %s", line)
			all = append(all, line)
		}
	}
	slices.Sort(all)
	testfiles.CheckGenerated(t, path, strings.Join(all, "\n")+"\n", *update)
}

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	flagInHelp    = regexp.MustCompile(`(?m)^  +(?:(-\w), )?(--[\w-]+)`)
)

func commandLine(t *testing.T) (lines []string) {
	help := func(args ...string) string {
		var out strings.Builder
		if status := cli.Run(t.Context(), cli.Streams{Out: &out, Err: &out}, append(args, "--help")); status != 0 {
			t.Fatalf("%s --help: exit status %d", args, status)
		}
		return out.String()
	}
	for _, command := range commandInHelp.FindAllStringSubmatch(help(), -1) {
		lines = append(lines, "command "+command[1])
		for _, names := range flagInHelp.FindAllStringSubmatch(help(command[1]), -1) {
			for _, name := range slices.DeleteFunc(names[1:], func(name string) bool { return name == "" }) {
				lines = append(lines, "command "+command[1]+" "+name)
			}
		}
	}
	return lines
}

// goAPI describes what pkg/ exports, from the compiler's export data.
func goAPI(t *testing.T) (lines []string) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "../../pkg/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		path, export, _ := strings.Cut(strings.TrimSpace(line), " ")
		open := func(string) (io.ReadCloser, error) { return os.Open(export) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				lines = append(lines, describe("go "+pkg.Name()+"."+name, object)...)
			}
		}
	}
	return lines
}

func describe(name string, object types.Object) (lines []string) {
	if _, isType := object.(*types.TypeName); !isType {
		return []string{name + " " + spell(object.Type())}
	}
	named := object.Type().(*types.Named)
	for method := range named.Methods() {
		if method.Exported() {
			lines = append(lines, name+"."+method.Name()+" "+spell(method.Type()))
		}
	}
	fields, isStruct := named.Underlying().(*types.Struct)
	if !isStruct {
		return append(lines, name+" type "+spell(named.Underlying()))
	}
	for i := range fields.NumFields() {
		if field := fields.Field(i); field.Exported() {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s.%s %s %s", name, field.Name(), spell(field.Type()), fields.Tag(i))))
		}
	}
	return append(lines, name+" type struct")
}

// These match what a caller never spells, and so may change.
var (
	parameterName = regexp.MustCompile(`(\(|, )\w+ `)
	loneResult    = regexp.MustCompile(`\) \(([^,()]+)\)$`)
)

func spell(t types.Type) string {
	text := parameterName.ReplaceAllString(types.TypeString(t, (*types.Package).Name), "$1")
	return loneResult.ReplaceAllString(text, ") $1")
}
