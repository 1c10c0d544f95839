package promise

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	_ "github.com/lifecycle/lifecycle/pkg/e2e" // so that a change to it voids go test's cached result
)

const module = "github.com/lifecycle/lifecycle/"

var publicPackages = []string{
	module + "pkg/assert", module + "pkg/e2e", module + "pkg/harness", module + "pkg/record", module + "pkg/scenario",
}

// exportFiles maps the public packages, and all that they import, to the compiler's export data.
var exportFiles = sync.OnceValues(func() (map[string]string, error) {
	args := append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, publicPackages...)
	listing, err := exec.Command("go", args...).Output()
	files := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		importPath, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[importPath] = file
	}
	return files, err
})

func newImporter(t *testing.T) types.Importer {
	files, err := exportFiles()
	if err != nil {
		t.Fatal(err)
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(importPath string) (io.ReadCloser, error) {
		return os.Open(files[importPath])
	})
}

// goAPI describes all that pkg/ exports, in the form of promised.txt.
func goAPI(t *testing.T) (lines []string) {
	imports := newImporter(t)
	var exported []types.Object
	names := publicNames{}
	for _, importPath := range publicPackages {
		pkg, err := imports.Import(importPath)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			object := pkg.Scope().Lookup(name)
			if !object.Exported() {
				continue
			}
			exported = append(exported, object)
			if _, isType := object.(*types.TypeName); isType {
				names.add(object.Type(), pkg.Name()+"."+name)
			}
		}
	}
	for _, object := range exported {
		lines = append(lines, names.describe(object)...)
	}
	return lines
}

// publicNames maps the full name of a type, which may be internal, to its name or its alias in pkg/.
type publicNames map[string]string

// add gives a public name to a type and, if it is an alias, to each type that it leads to.
func (n publicNames) add(t types.Type, public string) {
	n[t.String()] = public
	if alias, isAlias := t.(*types.Alias); isAlias {
		n.add(alias.Rhs(), public)
	}
}

func (n publicNames) describe(object types.Object) (lines []string) {
	name := "go " + object.Pkg().Name() + "." + object.Name()
	named, isNamed := types.Unalias(object.Type()).(*types.Named)
	if _, isType := object.(*types.TypeName); !isType || !isNamed {
		return []string{name + " " + n.spell(object.Type())}
	}
	for method := range named.Methods() {
		lines = append(lines, name+"."+method.Name()+" "+n.spell(method.Type()))
	}
	fields, isStruct := named.Underlying().(*types.Struct)
	if !isStruct {
		return append(lines, name+" type "+n.spell(named.Underlying()))
	}
	for i := range fields.NumFields() {
		field := fields.Field(i)
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s.%s %s %s", name, field.Name(), n.spell(field.Type()), fields.Tag(i))))
	}
	return append(lines, name+" type struct")
}

var (
	qualifiedName = regexp.MustCompile(`\w[\w.-]*/[\w./-]+`)
	// A caller never writes the names of parameters and results, so they may change.
	parameterName = regexp.MustCompile(`(\(|, )\w+ `)
	loneResult    = regexp.MustCompile(`\) \(([^,()]+)\)$`)
)

// spell writes a type as a program outside the module would. An internal type without an alias keeps its full path.
func (n publicNames) spell(t types.Type) string {
	text := qualifiedName.ReplaceAllStringFunc(t.String(), func(name string) string {
		if public, found := n[name]; found {
			return public
		}
		if strings.HasPrefix(name, module+"internal/") {
			return name
		}
		return path.Base(name)
	})
	return loneResult.ReplaceAllString(parameterName.ReplaceAllString(text, "$1"), ") $1")
}

// excerptHeader is what an example that is not a whole file takes for granted.
const excerptHeader = `package charts_test

import (
	"context"
	"log"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/e2e-framework/pkg/env"

	"` + module + `pkg/assert"
	"` + module + `pkg/e2e"
	"` + module + `pkg/record"
)

var _ = []any{context.TODO, log.Fatal, os.Exit, testing.Short, corev1.Pod{}, env.New, assert.Judge, e2e.New, record.Read}
`

var goBlock = regexp.MustCompile("(?s)```go\r?\n(.*?)```")

func TestTheExamplesInTheDocsCompile(t *testing.T) {
	const doc = "../../docs/go-api.md"
	text := testfiles.Read(t, doc)
	blocks := goBlock.FindAllStringSubmatchIndex(text, -1)
	if len(blocks) == 0 {
		t.Fatalf("%s has no Go example", doc)
	}
	config := types.Config{Importer: newImporter(t)}
	for _, block := range blocks {
		example := text[block[2]:block[3]]
		source := fmt.Sprintf("//line %s:%d\n%s", doc, 1+strings.Count(text[:block[2]], "\n"), example)
		if !strings.HasPrefix(example, "package ") {
			source = excerptHeader + source
			if !strings.Contains(example, "e2e.New(") {
				source += "var suite *e2e.Suite\n"
			}
		}
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "example.go", source, 0)
		if err == nil {
			_, err = config.Check("example", files, []*ast.File{file}, nil)
		}
		if err != nil {
			t.Error(err)
		}
	}
}
