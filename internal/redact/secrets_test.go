package redact

import (
	"encoding/base64"
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func knowing(values ...string) *Secrets {
	var s Secrets
	for _, value := range values {
		s.Learn(&unstructured.Unstructured{Object: map[string]any{"data": map[string]any{"key": encode(value)}}})
	}
	return &s
}

func TestMaskInLogs(t *testing.T) {
	secrets := knowing("s3cret-pa55word", "pw42", "line one of a file\nline two of a file\n", "error", "5432", "shop")
	for text, want := range map[string]string{
		"url=db://u:s3cret-pa55word@host":                  "url=db://u:[masked]@host",
		"x" + "s3cret-pa55word" + "x":                      "x[masked]x",
		"data: " + encode("s3cret-pa55word"):               "data: " + maskedBase64,
		"Basic " + encode("u:s3cret-pa55word"):             "Basic " + maskedBase64,
		"Basic " + encode("us:s3cret-pa55word"):            "Basic " + maskedBase64,
		"Basic " + encode("use:s3cret-pa55word"):           "Basic " + maskedBase64,
		"pw42 and " + encode("pw42"):                       "[masked] and " + maskedBase64,
		"  line two of a file":                             "  [masked]",
		"token eyJhbGciOiJSUzI1.eyJhdWQiOlsi.c2lnbmF0dXJl": "token " + maskedBase64,
		// What the checks must still be able to read.
		"error: pod shop-0 on port 5432 has hash 7pw42x": "error: pod shop-0 on port 5432 has hash 7pw42x",
	} {
		r := &record.Recording{Release: record.Release{Name: "shop"}, Containers: []record.Container{{Log: []record.Line{{Text: text}}}}}
		if secrets.Mask(r); r.Containers[0].Log[0].Text != want {
			t.Errorf("%q became %q, want %q", text, r.Containers[0].Log[0].Text, want)
		}
	}
}

func TestMaskHidesAPrivateKeyFromNoKnownSecret(t *testing.T) {
	log := []record.Line{{Text: "-----BEGIN EC PRIVATE KEY-----"}, {Text: "MHcCAQEE"}, {Text: "AwEHoUQD=="}, {Text: "-----END EC PRIVATE KEY-----"}, {Text: "done"}}
	knowing().Mask(&record.Recording{Containers: []record.Container{{Log: log}}})
	if log[1].Text != masked || log[2].Text != masked || log[4].Text != "done" {
		t.Errorf("got %v", log)
	}
}

func TestMaskKeepsObjectsAndTemplatesUsable(t *testing.T) {
	r := &record.Recording{
		Objects: []record.Object{{State: json.RawMessage(`{"data":{"type":"Always"},"spec":{"args":["-p=Always"],"replicas":10000000,"restartPolicy":"Always"}}`)}},
		Release: record.Release{Files: map[string]string{"t.yaml": "a: |\nfirst half\nsecond half\nkind: Job\n"}},
	}
	knowing("Always", "first half\nsecond half").Mask(r)
	if got, want := string(r.Objects[0].State), `{"data":{"type":"[masked]"},"spec":{"args":["-p=[masked]"],"replicas":10000000,"restartPolicy":"Always"}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := r.Release.Files["t.yaml"], "a: |\n[masked]\n\nkind: Job\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
