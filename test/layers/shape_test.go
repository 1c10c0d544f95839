package layers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// eachGoFile parses every Go file of the module, whatever its build tags.
func eachGoFile(t *testing.T, visit func(positions *token.FileSet, name string, file *ast.File)) {
	t.Helper()
	positions := token.NewFileSet()
	err := filepath.WalkDir("../..", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "../.." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if filepath.Ext(name) != ".go" {
			return nil
		}
		file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
		if err == nil {
			visit(positions, name, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoPackageIsTooLarge(t *testing.T) {
	const mostLines = 3000
	lines := map[string]int{}
	eachGoFile(t, func(positions *token.FileSet, name string, file *ast.File) {
		if !strings.HasSuffix(name, "_test.go") {
			lines[filepath.Dir(name)] += positions.File(file.Pos()).LineCount()
		}
	})
	for folder, count := range lines {
		if count > mostLines {
			t.Errorf("%s has %d lines outside tests, want at most %d: split it", folder, count, mostLines)
		}
	}
}

// A statement in the header of an if is easy to miss. It may stand there only to set what the condition tests.
func TestNoIfHidesAStatement(t *testing.T) {
	eachGoFile(t, func(positions *token.FileSet, _ string, file *ast.File) {
		for node := range ast.Preorder(file) {
			if statement, isIf := node.(*ast.IfStmt); isIf && statement.Init != nil && !setsCondition(statement) {
				t.Errorf("%s: give the statement in this header a line of its own", positions.Position(statement.Pos()))
			}
		}
	})
}

func setsCondition(statement *ast.IfStmt) bool {
	assignment, isAssignment := statement.Init.(*ast.AssignStmt)
	if !isAssignment {
		return false
	}
	for node := range ast.Preorder(statement.Cond) {
		for _, assigned := range assignment.Lhs {
			if tested, isExpression := node.(ast.Expr); isExpression && types.ExprString(tested) == types.ExprString(assigned) {
				return true
			}
		}
	}
	return false
}
