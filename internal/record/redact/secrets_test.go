package redact

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func knowing(values ...string) *Secrets {
	var s Secrets
	for _, value := range values {
		s.Learn(&unstructured.Unstructured{Object: map[string]any{"kind": "Secret", "data": map[string]any{"key": encode(value)}}})
	}
	return &s
}

func TestMaskInLogs(t *testing.T) {
	secrets := knowing("s3cret-pa55word", "pw42", "line one of a file\nline two of a file\n",
		"error", "shop", `p@ss/w"rd &`, "???>>>~~~???")
	for text, want := range map[string]string{
		"url=db://u:s3cret-pa55word@host":                         "url=db://u:[masked]@host",
		"x" + "s3cret-pa55word" + "x":                             "x[masked]x",
		"data: " + encode("s3cret-pa55word"):                      "data: " + maskedBase64,
		"Basic " + encode("u:s3cret-pa55word"):                    "Basic " + maskedBase64,
		"Basic " + encode("us:s3cret-pa55word"):                   "Basic " + maskedBase64,
		"Basic " + encode("use:s3cret-pa55word"):                  "Basic " + maskedBase64,
		"pw42 and " + encode("pw42"):                              "[masked] and " + maskedBase64,
		"  line two of a file":                                    "  [masked]",
		"token eyJhbGciOiJSUzI1.eyJhdWQiOlsi.c2lnbmF0dXJl":        "token " + maskedBase64,
		"db://u:p%40ss%2Fw%22rd+%26@host":                         "db://u:[masked]@host",
		"db://u:p%40ss%2Fw%22rd%20&@host":                         "db://u:[masked]@host",
		`{"password":"p@ss/w\"rd \u0026"}`:                        `{"password":"[masked]"}`,
		`password="p@ss/w\"rd &"`:                                 `password="[masked]"`,
		base64.URLEncoding.EncodeToString([]byte("???>>>~~~???")): maskedBase64,
		// What the checks must still be able to read.
		"error: pod shop-0 on port 5432 has hash 7pw42x": "error: pod shop-0 on port 5432 has hash 7pw42x",
	} {
		r := &record.Recording{Containers: []record.Container{{Log: []record.Line{{Text: text}}}}}
		r.Release.Name = "shop"
		secrets.Mask(r)
		if r.Containers[0].Log[0].Text != want {
			t.Errorf("%q became %q, want %q", text, r.Containers[0].Log[0].Text, want)
		}
	}
}

func TestMaskHidesAPrivateKeyFromNoKnownSecret(t *testing.T) {
	log := []record.Line{
		{Text: "-----BEGIN EC PRIVATE KEY-----"}, {Text: "MHcCAQEE"}, {Text: "AwEHoUQD=="},
		{Text: "-----END EC PRIVATE KEY-----"}, {Text: "done"},
	}
	knowing().Mask(&record.Recording{Containers: []record.Container{{Log: log}}})
	if log[1].Text != masked || log[2].Text != masked || log[4].Text != "done" {
		t.Errorf("got %v", log)
	}
}

func TestMaskKeepsObjectsAndTemplatesUsable(t *testing.T) {
	const state = `{"data":{"status":"%[1]s"},"spec":{"args":["-p=%[1]s"],"replicas":10000000,"status":"Sesame"}}`
	r := &record.Recording{
		Objects: []record.Object{{State: fmt.Appendf(nil, state, "Sesame")}},
		Release: record.Release{Files: map[string]string{"t.yaml": "a: |\nfirst half\nsecond half\nkind: Job\n"}},
	}
	knowing("Sesame", "first half\nsecond half").Mask(r)
	if got, want := string(r.Objects[0].State), fmt.Sprintf(state, masked); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := r.Release.Files["t.yaml"], "a: |\n[masked]\n\nkind: Job\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// base64(1) and PEM break their output into lines, and a log has those apart.
func TestMaskFindsBase64InLines(t *testing.T) {
	for _, size := range []int{58, 64, 300, 2000} {
		var value string
		for len(value) < size {
			value += rand.Text()
		}
		value = value[:size]
		for _, width := range []int{64, 76} {
			var log []record.Line
			for line := range slices.Chunk([]byte(encode(value)), width) {
				log = append(log, record.Line{Text: string(line)})
			}
			knowing(value).Mask(&record.Recording{Containers: []record.Container{{Log: log}}})
			for i, line := range log {
				if line.Text != maskedBase64 && len(strings.TrimRight(line.Text, "=")) >= distinctiveLength {
					t.Errorf("%d bytes in lines of %d: line %d is %q", size, width, i+1, line.Text)
				}
			}
		}
	}
}

func TestMaskChangesNoLinesClass(t *testing.T) {
	for line, value := range map[string]string{
		"Error from server (Conflict): x":                  "Error",
		"Error from server (Timeout): x":                   "server",
		"level=ERROR msg=x":                                "ERROR",
		`Error from server (NotFound): pods "a" not found`: "found",
		"bash: line 1: jq: command not found":              "command",
		"Unable to connect to the server: x":               "connect to",
		"error: bad password for me":                       "error: bad password",
	} {
		log := []record.Line{{Text: line}}
		knowing(value).Mask(&record.Recording{Containers: []record.Container{{Log: log}}})
		if logline.Classify(log[0].Text) != logline.Classify(line) {
			t.Errorf("with the secret %q, %q became %q", value, line, log[0].Text)
		}
	}
}

// A field that is added to the recording must be masked, or be listed here.
func TestEveryTextIsMasked(t *testing.T) {
	const secret = "s3cret-pa55word"
	// These name things, or are chosen from a list. A value that is part of a name is no secret.
	names := regexp.MustCompile(`\.(Group|Kind|Resource|Subresource|Name|Namespace|ContextNamespace|` +
		`Namespaces(InValues|ByDefault)|NamesInValues|OnlyWithGroups|Choices\.\w+|RandomNamespaces|RandomWords|UID|Parent|Pod|User|` +
		`(Allow|Expect)\.Message|(Events|Containers)\.Reason|Scenario|Skipped|Check|Gap|Code|Object|Severity|` +
		`Chart|ChartVersion|Dir|File|Release|Cascade|Verb|Events|DeletePolicies|` +
		`Cluster|Kubernetes|Helm|Installer|Traits\.Title|Generated|Templates|UnsafeEdits\.\w+|Planted\.For)$`)
	nested := regexp.MustCompile(`\.(Probes|Lifecycles)\.(Probes|Search\.Lifecycles)$`)
	var fill func(path string, v reflect.Value)
	fill = func(path string, v reflect.Value) {
		switch {
		case strings.HasSuffix(path, ".Settings"): // they are never the user's values
		case v.Type() == reflect.TypeFor[json.RawMessage]():
			v.SetBytes(fmt.Appendf(nil, `{"data":{"%s":%[1]q},"spec":{"status":%[1]q,"args":[%[1]q]}}`, secret))
		case v.Type() == reflect.TypeFor[string]() && !names.MatchString(path):
			v.SetString(path + " " + secret)
		case v.Type() == reflect.TypeFor[map[string]string]() && !names.MatchString(path):
			v.Set(reflect.ValueOf(map[string]string{"file": path + " " + secret}))
		case v.Kind() == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(path, v.Elem())
		case v.Kind() == reflect.Slice && !nested.MatchString(path):
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(path, v.Index(0))
		case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
			for field, value := range v.Fields() {
				fill(path+"."+field.Name, value)
			}
		}
	}
	var r record.Recording
	fill("", reflect.ValueOf(&r).Elem())
	knowing(secret).Mask(&r)
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil || !strings.Contains(string(text), ".Probes.Containers.Log.Text "+masked) {
		t.Fatalf("%v:\n%s", err, text)
	}
	for line := range strings.Lines(string(text)) {
		if strings.Contains(line, secret) {
			t.Errorf("not masked: %s", line)
		}
	}
}

func TestValuesThatOverlapLeaveNothingBetween(t *testing.T) {
	large := strings.Repeat("a", 1<<20)
	secrets := knowing("first-shared", "shared-second", "first-shared-other", large)
	if got := maskLine(secrets, "first-shared-second "+large); got != masked+" "+masked {
		t.Errorf("got %.80s", got)
	}
}
