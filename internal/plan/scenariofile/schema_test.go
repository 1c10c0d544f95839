package scenariofile

import (
	"flag"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	helmyaml "sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

var update = flag.Bool("update", false, "rewrite the generated files")

const schemaFile = "../../../docs/scenario.schema.json"

func TestSchemaIsCurrent(t *testing.T) {
	text, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	testfiles.CheckGenerated(t, schemaFile, string(text), *update)
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		var document any
		if err := helmyaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(document)
	}
	bundled, err := filepath.Glob("../../../scenarios/*/scenario.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range append(bundled, "../scenario/testdata/v1/scenario.yaml") {
		if err := validate(testfiles.Read(t, file)); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	for _, text := range []string{
		"valueFiles: [a]", "version: 2", "cases: [{values: {}}]", "allow: [{check: nope}]", "severity: {nope: note}",
		"severity: {leftover: fatal}", "probes: [nope]", "install: {wait: maybe}", "chart: {repo: r}",
	} {
		if validate(text) == nil {
			t.Errorf("the schema admits %q", text)
		}
	}
}
