package gitops

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// maxManifestSize is the size of the largest file that package manifest reads.
const maxManifestSize = 64 << 20

var (
	// declarationLine matches a line that begins a declaration or a Flux Kustomization, also in a file that does not parse.
	// It matches no line of a scenario file, whose inline objects are indented.
	declarationLine = regexp.MustCompile(
		`(?mi)^(\x{feff}|\{|\s*")?` +
			`(kind\W*(HelmRelease|Application(Set)?)\b|apiVersion\W*((helm|kustomize)\.toolkit\.fluxcd|argoproj)\.io)`)
	declarationKind = regexp.MustCompile(`(?i)HelmRelease|Application|(helm|kustomize)\.toolkit`)
	// templateAction matches a Go template's action in the place of a YAML key or value.
	templateAction = regexp.MustCompile(`(?m)(^|[:-] )\s*\{\{`)
)

// Inspection is what InspectFile finds out about a file.
type Inspection struct {
	// DeclaresReleases is true if the file has a declaration or a Flux Kustomization, or is evidently meant to.
	DeclaresReleases bool
	// Declarations are those objects. A file with a mistake has none.
	Declarations []*unstructured.Unstructured
	// Mistake is the first error in a file that declares releases, with its line. References to other files are not checked.
	Mistake error
}

// InspectFile finds out whether a file declares releases. It recognises a broken file too,
// so that the user is told of the mistake and not that there is nothing to run.
func InspectFile(path string) Inspection {
	head := ReadHead(path)
	if !declarationKind.Match(head) {
		return Inspection{}
	}
	docs, text, err := parseFile(path)
	if err = cmp.Or(err, CheckDuplicateKeys(path, text)); err != nil {
		if !declarationLine.Match(head) {
			return Inspection{}
		}
		return Inspection{DeclaresReleases: true, Mistake: err}
	}
	var found Inspection
	for _, doc := range docs {
		if _, err := Validate(doc.Unstructured); err != nil {
			return Inspection{DeclaresReleases: true, Mistake: ErrorInObject(path, text, doc, err)}
		}
		if DeclaresRelease(doc.Unstructured) || kube.ObjectKind(doc.Unstructured) == FluxKustomization {
			found.DeclaresReleases = true
			found.Declarations = append(found.Declarations, doc.Unstructured)
		}
	}
	return found
}

// IsTemplate reports whether a file is a Go template, which need not be valid YAML until it is rendered.
func IsTemplate(path string) bool {
	return filepath.Ext(path) == ".gotmpl" || templateAction.Match(ReadHead(path))
}

// ReadHead returns the first maxManifestSize bytes of a regular file, without NUL bytes, so that a pattern can be searched
// in it even if it is UTF-16. It returns nil for a file that cannot be read, and for a pipe, which could not be read a
// second time.
func ReadHead(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	head, _ := io.ReadAll(io.LimitReader(file, maxManifestSize)) // what was read before an error serves as well
	return bytes.ReplaceAll(head, []byte{0}, nil)                // which makes the ASCII in UTF-16 searchable
}

// IsManifestName reports whether a path ends in .yaml, .yml or .json, and so would be read as a manifest in a folder.
func IsManifestName(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// parseFile returns the objects in a file, and its text. An error names the file and the line.
func parseFile(path string) ([]manifest.Doc, []byte, error) {
	text, err := userfile.ReadUpTo(path, maxManifestSize)
	if err != nil {
		return nil, nil, err
	}
	docs, err := manifest.Parse(userfile.Display(path), string(text))
	if err != nil {
		// For a syntax error, Parse often gives only the line of the enclosing block.
		_, syntaxErr := scenariofile.Documents(path, text)
		return nil, text, cmp.Or(syntaxErr, err)
	}
	return docs, text, nil
}

// FindMistake explains why manifest.Load failed on some files, folders and kustomizations. It returns
// the first mistake that it can give the file and the line of, or nil if there is none.
func FindMistake(paths []string) error {
	search := mistakeSearch{visited: map[string]bool{}}
	for _, path := range paths {
		if err := search.inPath(path); err != nil {
			return err
		}
	}
	return nil
}

// mistakeSearch reads the same files as manifest.Load does.
type mistakeSearch struct {
	// visited holds the folders that were searched, since links and kustomizations can form a cycle.
	visited map[string]bool
}

func (s mistakeSearch) inPath(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil // manifest.Load's own error says that it is missing
	case info.IsDir():
		return s.inFolder(path)
	case slices.Contains(KustomizationNames, filepath.Base(path)):
		return s.inFolder(filepath.Dir(path))
	}
	_, _, err = parseFile(path)
	return err
}

func (s mistakeSearch) inFolder(dir string) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || s.visited[resolved] {
		return nil
	}
	s.visited[resolved] = true

	entries, _ := os.ReadDir(dir) // manifest.Load's own error says why it cannot be read
	for _, entry := range entries {
		if slices.Contains(KustomizationNames, entry.Name()) && !entry.IsDir() {
			return s.inKustomization(filepath.Join(dir, entry.Name()))
		}
	}
	for _, entry := range entries {
		isRead := !strings.HasPrefix(entry.Name(), ".") && (entry.IsDir() || IsManifestName(entry.Name()))
		if !isRead {
			continue
		}
		if err := s.inPath(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// CheckDuplicateKeys returns an error if a key occurs twice in a HelmRelease or an Application of a file. The YAML reader
// would keep only the last. So where the "---" between two objects is missing, it would drop the first.
func CheckDuplicateKeys(path string, text []byte) error {
	if !declarationLine.Match(text) {
		return nil
	}
	documents, _ := scenariofile.Documents(path, text) // a syntax error is reported where the objects are parsed
	for _, document := range documents {
		if !hasDeclarationKind(document) {
			continue
		}
		// In a chart's values the last key wins, as it does in Helm.
		if err := checkUniqueKeys(path, document, "values", "valuesObject"); err != nil {
			return err
		}
	}
	return nil
}

// hasDeclarationKind reports whether any "kind" key of a YAML document is one that leads to releases.
func hasDeclarationKind(document *yaml.Node) bool {
	if document.Kind != yaml.MappingNode {
		return false
	}
	kinds := []string{kube.HelmRelease.Kind, kube.Application.Kind, kube.ApplicationSet.Kind, FluxKustomization.Kind}
	for pair := range slices.Chunk(document.Content, 2) {
		if pair[0].Value == "kind" && slices.Contains(kinds, pair[1].Value) {
			return true
		}
	}
	return false
}

// checkUniqueKeys returns an error for the first key that occurs twice in a mapping at or below node. It does not look into
// the values of skippedKeys.
func checkUniqueKeys(path string, node *yaml.Node, skippedKeys ...string) error {
	children := node.Content
	if node.Kind == yaml.MappingNode {
		children = nil
		firstLines := map[string]int{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0]
			if first, isDuplicate := firstLines[key.Value]; isDuplicate && key.Tag != "!!merge" {
				return duplicateKeyError(path, key, first)
			}
			firstLines[key.Value] = key.Line
			if !slices.Contains(skippedKeys, key.Value) {
				children = append(children, pair[1])
			}
		}
	}
	for _, child := range children {
		if err := checkUniqueKeys(path, child, skippedKeys...); err != nil {
			return err
		}
	}
	return nil
}

func duplicateKeyError(path string, key *yaml.Node, firstLine int) error {
	hint := ""
	if key.Column == 1 && (key.Value == "apiVersion" || key.Value == "kind") {
		hint = `; put "---" between two objects`
	}
	return userfile.Position{File: path, Line: key.Line}.Errorf("%.80q is already given on line %d%s", key.Value, firstLine, hint)
}
