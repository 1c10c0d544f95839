package judge_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const moduleRoot = "../.."

// eachSourceFile parses every Go file of the module that is not a test. Names are relative to the module's root.
func eachSourceFile(t *testing.T, visit func(name string, file *ast.File)) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(moduleRoot), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(moduleRoot, name), nil, parser.SkipObjectResolution)
		if err == nil {
			visit(name, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func stringLiterals(file *ast.File) []string {
	var literals []string
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			literals = append(literals, must(strconv.Unquote(literal.Value)))
		}
	}
	return literals
}

func TestACheckIsOneFileAndOneRow(t *testing.T) {
	const table = "internal/model/catalog/checks.go"
	// These files declare other things that happen to have a check's name.
	homonyms := map[string][]string{
		"pkg/record/phase.go":                    {string(record.ProbeReinstall), string(record.ProbeLongName)},
		"internal/model/kube/delete_policies.go": {kube.HookFailed},
	}
	defined := map[string]bool{}
	eachSourceFile(t, func(name string, file *ast.File) {
		for _, literal := range stringLiterals(file) {
			isCheckName := literal != "" && catalog.CheckNamed(literal).Name == literal
			if !isCheckName || name == table || slices.Contains(homonyms[name], literal) {
				continue
			}
			ownFile := "internal/judge/checks/*/" + strings.ReplaceAll(literal, "-", "_") + ".go"
			if must(path.Match(ownFile, name)) {
				defined[literal] = true
			} else {
				t.Errorf("%s names the check %s: use its role in the catalog, or a property of the finding", name, literal)
			}
		}
	})
	for _, check := range catalog.Checks {
		if !defined[check.Name] {
			t.Errorf("the check %s has no file of its own", check.Name)
		}
	}
}

func TestOnlyRemedyKnowsTheLinesOfTemplates(t *testing.T) {
	eachSourceFile(t, func(name string, file *ast.File) {
		if !strings.HasPrefix(name, "internal/judge/") || strings.HasPrefix(name, "internal/judge/remedy/") {
			return
		}
		for _, imported := range file.Imports {
			if target := must(strconv.Unquote(imported.Path.Value)); path.Base(target) == "edit" || path.Base(target) == "gotemplate" {
				t.Errorf("%s imports %s: propose a remedy.Intent instead", name, target)
			}
		}
	})
}
