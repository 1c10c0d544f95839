package release

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/run/install"
)

func TestTheReportedHelmIsTheOneThatDidTheWork(t *testing.T) {
	program := Helm{Program: &install.Program{Version: "3.1.2"}}
	three, four := install.SDKVersion(), install.SDK4Version()
	for _, c := range []struct {
		helm            Helm
		installer, want string
	}{
		{Helm{}, catalog.Helm, three},
		{program, catalog.Helm, "3.1.2"},
		{program, catalog.Template, three},
		{program, catalog.Apply, three},
		{program, catalog.ArgoCD, three},
		{program, catalog.Flux, four},
		{Helm{UseSDK4: true}, catalog.Helm, four},
		{Helm{UseSDK4: true}, catalog.ArgoCD, four},
		{Helm{UseSDK4: true}, catalog.Template, three},
		{Helm{UseSDK4: true}, catalog.Apply, three},
	} {
		if got := c.helm.VersionFor(c.installer); got != c.want {
			t.Errorf("%s with %+v: got %s, want %s", c.installer, c.helm, got, c.want)
		}
	}
}
