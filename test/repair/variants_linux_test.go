package repair

import (
	"strings"
	"testing"
)

func TestFixEditsTheTemplatesThatVariantsBring(t *testing.T) {
	const withoutNamespace = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-NAME\n"
	named := func(name string) string { return strings.Replace(withoutNamespace, "NAME", name, 1) }
	enter(t, tree{
		"shop/Chart.yaml":           chart("shop"),
		"shop/values.yaml":          "{close: false, mode: plain, more: ''}",
		"shop/templates/usual.yaml": named("usual"),
		"shop/templates/cache.yaml": "{{- if eq .Values.mode \"cached\" }}\n" + named("cache") + "{{- end }}\n",
		"shop/templates/queue.yaml": "{{- if eq .Values.mode \"queued\" }}\n" + named("queue") + "{{- end }}\n",
		"shop/templates/close.yaml": "{{- if .Values.close }}\n" + strings.Replace(closing, "kubectl get deployments; ", "", 1) +
			"{{- end }}\n",
	})
	got := lifecycle(t, 0, "fix shop --variants=true --write")
	for _, name := range []string{"usual", "cache", "queue", "close"} {
		contains(t, got.out, "--- a/shop/templates/"+name+".yaml")
	}
	contains(t, got.err, "repaired: shop: rbac-denied Job/shop-close")
	if strings.Contains(got.err, "left: ") {
		t.Errorf("the chart is half repaired:\n%s", got.err)
	}
}
