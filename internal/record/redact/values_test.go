package redact

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func parse(text string) map[string]any {
	var fields map[string]any
	must(0, yaml.Unmarshal([]byte(text), &fields))
	return fields
}

func withValues(values string) *Secrets {
	secrets := &Secrets{}
	secrets.LearnValues(parse(values))
	return secrets
}

// recordingOf returns a recording of one plain manifest, whose pod logged some lines.
func recordingOf(manifest string, log ...string) *record.Recording {
	body := must(yaml.YAMLToJSON([]byte(manifest)))
	r := &record.Recording{
		Release:    record.Release{Manifests: []record.Manifest{{Body: body}}, Files: map[string]string{"app.yaml": manifest}},
		Objects:    []record.Object{{State: body}},
		Containers: []record.Container{{}},
	}
	for _, line := range log {
		r.Containers[0].Log = append(r.Containers[0].Log, record.Line{Text: line})
	}
	return r
}

func asJSON(value any) string { return string(must(json.Marshal(value))) }

// inFile returns a ConfigMap with a file.
func inFile(text string) string {
	return "kind: ConfigMap\ndata:\n  file: |\n    " + strings.ReplaceAll(text, "\n", "\n    ") + "\n"
}

// passwordPlaces are manifests that have a password where PW stands.
var passwordPlaces = []string{
	"env:\n- name: DB_PASSWORD\n  value: PW\n",
	"env: [{name: PGPASSWORD, value: 'PW'}]",
	"env: [{name: AWS_SECRET_ACCESS_KEY, value: 'PW'}]",
	"env: [{name: JWT_SECRET, value: 'PW'}]",
	"env: [{name: MINIO_SECRET_KEY, value: 'PW'}]",
	"env: [{name: JAVA_OPTS, value: '-Xmx1g -Djavax.net.ssl.keyStorePassword=PW -server'}]",
	"env: [{name: DB, value: 'postgresql://app:PW@db:5432/shop'}]",
	"env: [{name: DB, value: 'app:PW@tcp(db:3306)/shop'}]",
	"env: [{name: DB, value: 'Server=db;Uid=app;Pwd=PW;Encrypt=true'}]",
	"env: [{name: DB, value: 'jdbc:mysql://db/shop?password=PW&ssl=true'}]",
	"env: [{name: DB, value: 'jdbc:oracle:thin:app/PW@db:1521/shop'}]",
	"env: [{name: DB, value: 'host=db password=PW sslmode=require'}]",
	`env: [{name: CONFIG, value: '{"db": {"password": "PW"}}'}]`,
	"args: ['--api-token=PW']",
	"args: [--requirepass, 'PW', --port, '6379']",
	"args: [--set, 'user=app,db.password=PW,port=1']",
	"command: [redis-cli, -h, cache, -a, 'PW', ping]",
	"command: [sh, -c, 'mysql -u app -pPW shop']",
	"command: [sh, -c, 'curl -s -u app:PW http://db']",
	"command: [sh, -c, 'PGPASSWORD=PW psql -h db']",
	"command: [sh, -c, 'migrate --password PW --all']",
	"command: [sh, -c, 'echo ${DB_PASSWORD:-PW}']",
	"metadata: {annotations: {example.com/api-key: 'PW'}}",
	"kind: Database\nspec: {users: [{name: app, password: 'PW'}]}",
	"kind: Database\nspec:\n  password:\n    value: PW\n",
	"kind: Provider\nspec: {oidc: {clientSecret: 'PW'}}",
	"kind: HelmRelease\nspec: {values: {auth: {rootPassword: 'PW'}}}",
	"kind: Application\nspec: {source: {helm: {parameters: [{name: auth.password, value: 'PW'}]}}}",
	"kind: Application\nspec:\n  source:\n    helm:\n      values: |\n        auth:\n          password: PW\n",
	"kind: ConfigMap\ndata: {SMTP_PASS: 'PW'}",
	inFile("[smtp]\npassword = PW"),
	inFile("spring.datasource.password=PW"),
	inFile("db:\n  password: PW # rotate it"),
	inFile("port 6379\nrequirepass PW"),
	inFile("<server><password>PW</password></server>"),
	inFile(`<property name="db.password" value="PW"/>`),
	inFile("<name>db.password</name>\n<value>PW</value>"),
	inFile("$config['db_password'] = 'PW';"),
	inFile("CREATE USER app IDENTIFIED BY 'PW';"),
	inFile("ALTER ROLE app WITH PASSWORD 'PW';"),
}

func TestAPasswordInAnObjectIsMaskedEverywhere(t *testing.T) {
	for _, password := range []string{"Xk29fmQp7", "blue-horse", "sesame", "48213"} {
		for _, candidate := range passwordPlaces {
			r := recordingOf(strings.ReplaceAll(candidate, "PW", password), "error: "+password+" was refused")
			new(Secrets).Mask(r)
			if text := asJSON(r); strings.Contains(text, password) {
				t.Errorf("%q stays in %s", password, text)
			}
		}
	}
}

func TestACommonPasswordIsMaskedOnlyWhereItIsOne(t *testing.T) {
	const line = `error: role "postgres" of admin cannot reach postgres-0 or x1`
	for _, password := range []string{"postgres", "admin", "x1"} {
		for _, candidate := range passwordPlaces {
			r := recordingOf(strings.ReplaceAll(candidate, "PW", password), line, "tried db://app:"+password+"@db")
			new(Secrets).Mask(r)
			want := strings.ReplaceAll(candidate, "PW", masked)
			if got := r.Release.Files["app.yaml"]; got != want {
				t.Errorf("the file became %q, want %q", got, want)
			}
			if got := string(r.Objects[0].State); strings.Count(got, masked) != 1 {
				t.Errorf("%q with %q became %s", candidate, password, got)
			}
			if log := r.Containers[0].Log; log[0].Text != line || log[1].Text != "tried db://app:[masked]@db" {
				t.Errorf("%q with %q: the log became %v", candidate, password, log)
			}
		}
	}
}

func TestKeysAreKnownByTheirLooks(t *testing.T) {
	const key = "Xk29fmQp7LzR4tWb"
	for _, candidate := range []string{
		"env: [{name: SECRET_KEY_BASE, value: PW}]",
		"env: [{name: BASIC_AUTH_USER_INFO, value: 'app:PW'}]",
		"env: [{name: SENTRY, value: 'https://PW@sentry.example.com/1'}]",
		"env: [{name: GITHUB, value: ghp_PW}]",
		"spec: {url: 'https://hooks.slack.com/services/T01/B01/PW'}",
		"httpHeaders: [{name: X-Login, value: Bearer PW}]",
		"spec: {passwords: {alice: PW}}",
		"spec: {secret: PW}",
		"spec: {extraObjects: [{kind: Secret, stringData: {answer: PW}}]}",
		inFile("-----BEGIN RSA PRIVATE KEY-----\nPW\n-----END RSA PRIVATE KEY-----"),
	} {
		r := recordingOf(strings.ReplaceAll(candidate, "PW", key))
		new(Secrets).Mask(r)
		if text := asJSON(r); strings.Contains(text, key) {
			t.Errorf("the key stays in %s", text)
		}
	}
}

func TestAPasswordFromTheValuesIsMaskedUnderAnyName(t *testing.T) {
	for values, password := range map[string]string{
		"db: {password: blue-horse}":                     "blue-horse",
		"db: {password: correct horse battery}":          "correct horse battery",
		"db: {password: 12345678}":                       "1.2345678e+07",
		"admin: {pin: 4821}":                             "4821",
		"api: {key: blue-horse}":                         "blue-horse",
		"env: {S3_SECRET: blue-horse}":                   "blue-horse",
		"authorization: {credentials: blue-horse}":       "blue-horse",
		"secret: blue-horse":                             "blue-horse",
		"s3: {secretKey: blue-horse}":                    "blue-horse",
		"extraEnv: [{name: API_TOKEN, value: sesame}]":   "sesame",
		"url: 'amqp://app:p%40ss%2Fword@queue'":          "p@ss/word",
		"url: 'amqp://app:Xk29/fmQ+p7@queue/shop'":       "Xk29/fmQ+p7",
		"anything: https://example.com/Xk29fmQp7LzR4tWb": "Xk29fmQp7LzR4tWb",
	} {
		r := recordingOf(fmt.Sprintf("args: [connect, %q]", password), "tried "+password)
		withValues(values).Mask(r)
		if got := string(r.Objects[0].State) + r.Containers[0].Log[0].Text; got != `{"args":["connect","[masked]"]}tried [masked]` {
			t.Errorf("with the values %q: %s", values, got)
		}
	}
}

func TestWhatIsNoSecretStays(t *testing.T) {
	const values = `
auth: {password: keycloak, existingSecret: db-login, usePassword: true, secretKeys: {adminPasswordKey: admin-login}}
cache: {password: bitnami, tlsSecret: cache-cert, passwordFile: /run/login, maxTokens: 4096}
backup: {storageSecret: s3-backup, secret: old-cert}
ui: {password: frontend, token: grafana, image: {pullSecrets: [regcred]}}`
	const manifest = `kind: Job
metadata:
  name: shop-keycloak
  labels: {tier: frontend, example.com/token: shared}
  annotations: {checksum/secret: 0a1b2c3d4e5f6a7b, cert-manager.io/inject-ca-from-secret: shop/webhook-cert}
spec:
  automountServiceAccountToken: false
  imagePullSecrets: [{name: regcred}]
  volumes: [{secret: {secretName: cache-cert, items: [{key: admin-login, path: login}]}}]
  existingSecret: s3-x7k2p
  passwordKey: db-password
  storageSecret: s3-backup
  credentialsSecret: db-login
  data: [{secretKey: api-login, remoteRef: {key: prod/api}}]
  image: docker.io/bitnami/keycloak:26.0@sha256:0a1b2c3d4e5f
  env:
  - {name: ALLOW_EMPTY_PASSWORD, value: "yes"}
  - {name: SECRET, value: old-cert}
  - {name: DB_PASSWORD_FILE, value: /run/login}
  - {name: URL, value: "db://app:$(DB_PASSWORD)@db:5432/shop"}
  - {name: MAIL, value: "http://mail:8025/inbox?to=me@example.com"}
  - {name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db-login, key: admin-login}}}
  args: [--secret-name, webhook-cert, --secret=webhook-cert, --no-password, shop, --max-tokens, "4096"]
  script: |
    TOKEN=$(cat /var/run/token) kubectl delete secret old-cert grafana
    export PGPASSWORD="$DB_PASSWORD" API_TOKEN=${TOKEN} && mkdir -p /tmp/work
    echo "bad password: expired"; mysql -u app -p"$DB_PASSWORD"
    password = os.environ["DB_PASSWORD"]
    proxy_pass backend;
`
	const template = `{{- $password := include "shop.password" . }}
{{- $token = coalesce .Values.frontend.token $grafana }}
password: {{ template "shop.encodedPassword" . }}
url: db://a:{{.Values.pw}}@db
probe: curl --user {{ .Values.user }}:{{ ternary "a" "b" $token }} http://db
`
	recording := func() *record.Recording {
		r := recordingOf(manifest, `Error from server (NotFound): secrets "db-login" not found`, "error: token: expired",
			`secret="shop/webhook-x7k2p9qz" created`, "Failed to pull image docker.io/bitnami/keycloak:26.0")
		r.Release.Files["template.yaml"] = template
		return r
	}
	got := recording()
	withValues(values).Mask(got)
	if diff := cmp.Diff(asJSON(recording()), asJSON(got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWordsAndNumbersOfASecretAreMaskedInLogs(t *testing.T) {
	secrets := &Secrets{}
	secrets.Learn(&unstructured.Unstructured{Object: parse(`
kind: Secret
stringData: {code: "4821", port: "5432", config.yaml: "answer: blue-horse\npet: fluffy\nhost: db.internal\nlevel: verbose"}`)})
	const line = "code 4821, blue-horse and fluffy at db.internal:5432, verbose, on 4821-01-02"
	const want = "code [masked], [masked] and [masked] at db.internal:5432, verbose, on 4821-01-02"
	if got := maskLine(secrets, line); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPasswordThatOnlyALogShowsIsMasked(t *testing.T) {
	for line, want := range map[string]string{
		"+ PGPASSWORD=Xk29fmQp7 psql":           "+ PGPASSWORD=[masked] psql",
		"Generated password: Xk29fmQp7":         "Generated password: [masked]",
		`{"msg":"ok","token":"Xk29fmQp7"}`:      `{"msg":"ok","token":"[masked]"}`,
		"unknown anchor 'Xk29fmQp7' referenced": "unknown anchor '[masked]' referenced",
		"dial amqp://app:sesame@queue":          "dial amqp://app:[masked]@queue",
	} {
		if got := maskLine(&Secrets{}, line); got != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}

// A check must still see that a hook changed someone else's password.
func TestDifferentPasswordsGetDifferentMasks(t *testing.T) {
	state := func(password string) json.RawMessage { return fmt.Appendf(nil, `{"data":{"password":%q}}`, password) }
	r := &record.Recording{Objects: []record.Object{{
		State: state("admin"), Before: state("sesame"), Initial: state("admin"),
		Unrestored: []record.Difference{{Field: "data.password", Old: `"postgres"`, New: `"admin"`}},
	}}}
	new(Secrets).Mask(r)
	want := record.Object{
		State: state("[masked]"), Before: state("[masked]-2"), Initial: state("[masked]"),
		Unrestored: []record.Difference{{Field: "data.password", Old: `"[masked]-2"`, New: `"[masked]"`}},
	}
	if diff := cmp.Diff(want, r.Objects[0]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFingerprintsAndBase64FieldsStayDecodable(t *testing.T) {
	const secret = `{"data":{"password":"q83vEjRWeJCr"},"kind":"Secret"}`
	r := &record.Recording{Objects: []record.Object{
		{State: json.RawMessage(secret)},
		{State: fmt.Appendf(nil, `{"binaryData":{"password":%q}}`, encode("sesame"))},
	}}
	new(Secrets).Mask(r)
	if got := string(r.Objects[0].State) + string(r.Objects[1].State); got != secret+`{"binaryData":{"password":"W21hc2tlZF0="}}` {
		t.Errorf("got %s", got)
	}
}

func TestAnErrorIsMaskedAndKeepsItsCause(t *testing.T) {
	secrets := withValues("db: {password: abc, token: blue-horse}")
	const message = "- at '/db/password': '%s' does not match pattern '^.{8,}$'\n- %q is too plain: %w"
	err := secrets.MaskError(fmt.Errorf(message, "abc", "blue-horse", fs.ErrNotExist))
	if want := fmt.Errorf(message, masked, masked, fs.ErrNotExist).Error(); err.Error() != want || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %q, want %q", err, want)
	}
}

func TestAnErrorStillNamesTheChart(t *testing.T) {
	const message = "charts/keycloak/templates/app.yaml:3: the chart does not render"
	secrets := withValues("password: keycloak")
	secrets.AddPublic("charts/keycloak")
	if got := secrets.MaskText(message); got != message {
		t.Errorf("got %q", got)
	}
}

func TestAValueOfTheValuesIsNotTakenForTheNameOfASecret(t *testing.T) {
	r := recordingOf(inFile("authorization:\n  credentials: blue-horse"))
	withValues("config: {authorization: {credentials: blue-horse}}").Mask(r)
	if text := asJSON(r); strings.Contains(text, "blue-horse") {
		t.Errorf("the password stays in %s", text)
	}
}

func TestWriterMasksWhatIsLearnedLaterAndSplitBetweenWrites(t *testing.T) {
	var out strings.Builder
	writer, secrets := NewWriter(&out), &Secrets{}
	stop := writer.Hide(secrets)
	must(fmt.Fprint(writer, "starting\nit said: blue-"))
	secrets.LearnValues(parse("password: blue-horse"))
	must(fmt.Fprint(writer, "horse was refused\nblue-horse"))
	stop()
	if want := "starting\nit said: [masked] was refused\n[masked]"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func FuzzMask(f *testing.F) {
	for _, candidate := range passwordPlaces {
		f.Add(candidate)
	}
	f.Fuzz(func(t *testing.T, text string) {
		secrets := knowing(text)
		secrets.LearnValues(map[string]any{"file": text, "args": []any{"-a", text, "--password", text}})
		if got := secrets.MaskText(text); strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q became %q, which has other line numbers", text, got)
		}
	})
}

// BenchmarkMask masks 2,000 objects with a password each, and 4 MiB of log.
func BenchmarkMask(b *testing.B) {
	const pod = `{"kind":"Pod","metadata":{"name":"shop-%[1]d","labels":{"app":"shop"}},"spec":{"containers":[{"name":"main",
		"image":"example.com/shop:1.0","args":["--port","8080"],"env":[{"name":"DB_PASSWORD","value":"Xk29fm%[1]dQp7"}]}]}}`
	const line = `time="2026-01-02T03:04:05Z" level=info msg="checking the token of a request" key=shop/%d user="app" status=200`
	for b.Loop() {
		r := &record.Recording{Containers: []record.Container{{}}}
		for i := range 2000 {
			r.Objects = append(r.Objects, record.Object{State: fmt.Appendf(nil, pod, i)})
		}
		for i := range 4 << 20 / len(line) {
			r.Containers[0].Log = append(r.Containers[0].Log, record.Line{Text: fmt.Sprintf(line, i)})
		}
		new(Secrets).Mask(r)
	}
}

func TestTheKeyThatAPodReadsIsNoSecret(t *testing.T) {
	const message = "couldn't find key clusterId in ConfigMap shop/identity"
	r := recordingOf("env: [{name: ID, valueFrom: {configMapKeyRef: {name: identity, key: clusterId}}}]", message)
	r.Release.Files = map[string]string{"templates/a.yaml": "configMapKeyRef:\n  name: identity\n  key: clusterId\n"}
	new(Secrets).Mask(r)
	if text := asJSON(r); !strings.Contains(text, message) {
		t.Errorf("the key's name is masked in %s", text)
	}
}
