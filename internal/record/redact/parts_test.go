package redact

import (
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func maskLine(secrets *Secrets, text string) string {
	log := []record.Line{{Text: text}}
	secrets.Mask(&record.Recording{Containers: []record.Container{{Log: log}}})
	return log[0].Text
}

// A part that looks like a word is known only by its place.
func TestPartsByTheirPlace(t *testing.T) {
	for _, value := range []string{
		"postgres://app:sesame@db/shop?owner=me@example.com",
		"redis://:sesame@cache:6379",
		"app:sesame@tcp(db:3306)/shop",
		"jdbc:postgresql://db/shop?user=app&password=sesame&ssl=true",
		"Server=db;User Id=app;Pwd=sesame;Encrypt=true",
		"host=db password='sesame' sslmode=require",
		`{"db": {"user": "app", "adminPassword": "sesame"}}`,
		"users:\n  - name: app\n    api-key: sesame # rotate it\n",
		"env:\n  - {name: DB_PASSWORD, value: sesame}\n",
		"[db]\r\nspring.datasource.password = sesame\r\n",
		"export ACCESS_TOKEN=\"sesame\"",
		"port 6379\nrequirepass sesame\n",
		"machine db login app password sesame",
		"<server><password>sesame</password></server>",
		`{"auths": {"registry.example.com": {"auth": "` + encode("app:sesame") + `"}}}`,
		"config: " + encode("url: amqp://app:sesame@queue"),
	} {
		if got := maskLine(knowing(value), "tried sesame and "+encode("sesame")); got != "tried [masked] and "+maskedBase64 {
			t.Errorf("with the secret %q: %s", value, got)
		}
	}
}

func TestPartsByTheirLooks(t *testing.T) {
	for value, part := range map[string]string{
		"https://hooks.example.com/services/T0001/Xk29fmQp7LzR": "Xk29fmQp7LzR",
		"https://ghp_4f9Kq2mZx81@git.example.com/team/repo":     "ghp_4f9Kq2mZx81",
		`{"first": "Summer2024!"}`:                              "Summer2024!",
		"db:5432:shop:app:0a1b2c3d4e5f":                         "0a1b2c3d4e5f",
		"licence: ab12-cd34-ef56":                               "ab12-cd34-ef56",
	} {
		if got := maskLine(knowing(value), "tried "+part); got != "tried [masked]" {
			t.Errorf("with the secret %q: %s", value, got)
		}
	}
}

func TestSettingsInASecretStay(t *testing.T) {
	const words = `admin production postgres postgresql db.internal localhost:5432
		ReadWriteOnce IfNotPresent clusterIP /var/lib/data 10485760 512Mi
		scram-sha-256 nginx:1.25.3 authentication elasticsearch healthcheck --ignore-not-found
		app.kubernetes.io/instance rbac.authorization.k8s.io/v1 $NAMESPACE`
	for word := range strings.FieldsSeq(words) {
		secrets := knowing(`{"mode": "`+word+`", "password": "sesame"}`, "host="+word+"\nuse_token=enabled\n",
			"mysql://admin:sesame@db.internal/production")
		if line := "it is " + word + ", and enabled"; maskLine(secrets, line) != line {
			t.Errorf("%q became %q", line, maskLine(secrets, line))
		}
	}
}
