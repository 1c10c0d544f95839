package catalog

import (
	"bytes"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestStoredTraitsOpenAsTheInstallersOwn(t *testing.T) {
	const common = `"runsHooks":true,"honoursKeep":true,"rendersTemplates":true,"defaultsNamespace":true,"reconciles":true`
	for installer, traits := range map[string]string{
		ArgoCD: `{"title":"Argo CD",` + common + `,"syncs":true}`,
		Flux:   `{"title":"Flux",` + common + `,"storesRelease":true}`,
	} {
		environment := `"environment":{"traits":` + traits + `}`
		stored := `{"version":1,"scenario":"a",` + environment +
			`,"stack":[{"traits":` + traits + `}],"probes":[{` + environment + `}]}`
		migrated, err := record.Read(strings.NewReader(stored))
		if err != nil {
			t.Fatal(err)
		}
		var written bytes.Buffer
		if err := record.Write(&written, migrated); err != nil {
			t.Fatal(err)
		}
		reread, err := record.Read(&written)
		if err != nil {
			t.Fatal(err)
		}
		for _, got := range []record.Traits{reread.Environment.Traits, reread.Stack[0].Traits, reread.Probes[0].Environment.Traits} {
			if got != Installers[installer] {
				t.Errorf("%s: got %+v, want %+v", installer, got, Installers[installer])
			}
		}
	}
}
