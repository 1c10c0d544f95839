package chart

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"golang.org/x/crypto/bcrypt"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	common4 "helm.sh/helm/v4/pkg/chart/common"
	engine4 "helm.sh/helm/v4/pkg/engine"

	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// RSA keys and password hashes are slow by design, and take more than half of the render of a chart that makes some.
var (
	certificateFunctions = []string{"genCA", "genSelfSignedCert", "genSignedCert"}
	slowFunctions        = slices.Concat(certificateFunctions, []string{"genPrivateKey", "bcrypt", "htpasswd"})
)

func (c *Chart) callsSlowFunctions() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(templateTexts(c.loaded))), func(text string) bool {
		return prose.Mentions(text, slowFunctions...)
	})
}

// executeWithQuickKeys is a renderFunc that makes ECDSA keys and cheap hashes. Only Helm 4's engine lets functions be replaced.
func executeWithQuickKeys(c *helmchart.Chart, root chartutil.Values) (map[string]string, error) {
	all := sprig.TxtFuncMap()
	newKey := func(string) string { return all["genPrivateKey"].(func(string) string)("ecdsa") }
	hash := func(password string) string {
		hashed, _ := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost) // like Sprig's, it does not fail a render
		return string(hashed)
	}
	quick := template.FuncMap{
		"genPrivateKey": newKey,
		"bcrypt":        hash,
		"htpasswd":      func(user, password string) string { return user + ":" + hash(password) },
	}
	for _, name := range certificateFunctions { // their types are not exported
		quick[name] = reflect.MakeFunc(reflect.TypeOf(all[name]), func(arguments []reflect.Value) []reflect.Value {
			return reflect.ValueOf(all[name+"WithKey"]).Call(append(arguments, reflect.ValueOf(newKey(""))))
		}).Interface()
	}
	root["Values"] = common4.Values(root["Values"].(chartutil.Values))
	return engine4.Engine{CustomTemplateFuncs: quick}.RenderWithContext(context.Background(), forHelm4(c), common4.Values(root))
}
