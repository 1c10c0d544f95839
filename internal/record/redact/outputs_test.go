package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/format"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newPassword returns a password, and its runs of letters. Those are too short
// to be masked by themselves, and survive every escape.
func newPassword(random *rand.Rand) (password string, runs []string) {
	const letters = "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789"
	marks := []rune(` !"#$%&'()*,/:;<=>?@[\]^{|}äß€🔑` + "`")
	for i := range 1 + random.IntN(3) {
		if i > 0 {
			password += string(marks[random.IntN(len(marks))])
		}
		run := make([]byte, 7)
		for j := range run {
			run[j] = letters[random.IntN(len(letters))]
		}
		password, runs = password+string(run), append(runs, string(run))
	}
	return password, runs
}

// holders put a password into a Secret's value.
var holders = []func(string) string{
	func(p string) string { return p },
	func(p string) string { return "postgres://" + url.UserPassword("app", p).String() + "@db/shop" },
	func(p string) string { return "https://db/login?user=app&token=" + url.QueryEscape(p) },
	func(p string) string {
		return string(must(json.Marshal(map[string]map[string]string{"db": {"user": "app", "password": p}})))
	},
	func(p string) string {
		return string(must(yaml.Marshal(map[string][]string{"hosts": {"db"}, "apiKeys": {p}})))
	},
	func(p string) string {
		return "db.user=app\ndb.password=" + strings.NewReplacer(`\`, `\\`, ":", `\:`, "=", `\=`).Replace(p) + "\n"
	},
	func(p string) string { return "[db]\nsecret = " + strconv.Quote(p) + "\n" },
	func(p string) string {
		return `{"auths": {"registry.example.com": {"auth": "` + encode("app:"+p) + `"}}}`
	},
}

// spellings returns what programs print for a password. The shell's are a real one's.
func spellings(password string) (escaped, encoded []string) {
	const script = `p=$1; printf '%q\n' "$p"; declare -p p; exec 2>&1; set -x; : "$p" "--password=$p" "$2"`
	bash := exec.Command("bash", "-c", script, "bash", password, string(must(json.Marshal(password))))
	bash.Env = []string{"LC_ALL=C"}
	escaped = append(strings.Split(strings.TrimSpace(string(must(bash.Output()))), "\n"),
		password, url.QueryEscape(password), url.PathEscape(password),
		url.QueryEscape(url.QueryEscape(password)), url.User(password).String(),
		string(must(json.Marshal(password))), strconv.QuoteToASCII(password), strconv.Quote(strconv.Quote(password)),
		strings.TrimSpace(string(must(yaml.Marshal(password)))), html.EscapeString(password),
		"'"+strings.ReplaceAll(password, "'", `'"'"'`)+"'")
	encoded = []string{
		encode(password), encode(password + "\n"),
		base64.RawURLEncoding.EncodeToString([]byte(password)), url.QueryEscape(encode(password)),
	}
	if len(password) >= distinctiveLength {
		encoded = append(encoded, encode("u:"+password), encode("us:"+password), encode("use:"+password))
	}
	return escaped, encoded
}

// leaky returns a recording whose hook failed, and said each of the texts wherever a chart can.
func leaky(texts []string) *record.Recording {
	start, all := time.Unix(1_800_000_000, 0), strings.Join(texts, " ")
	job := record.Ref{Group: "batch", Kind: "Job", Namespace: "tenant", Name: "check"}
	body := fmt.Appendf(nil, `{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "check"},
		"spec": {"template": {"spec": {"containers": [{"name": "main", "args": %s}]}}}}`,
		must(json.Marshal(texts)))
	created := record.Act{At: start.Add(time.Second), By: record.Actor{User: record.UserInstaller, Party: record.PartyRelease}}
	container := record.Container{Pod: "pod", Name: "main", ExitCode: 1, Message: all, Started: created.At, Finished: created.At}
	for _, text := range texts {
		container.Log = append(container.Log, record.Line{At: created.At, Text: "error: login with " + text + " was refused"})
	}
	return &record.Recording{
		Version: record.Version, Scenario: "shop", Start: start, End: start.Add(time.Minute),
		Environment: record.Environment{Cluster: "kind", Installer: "helm", Audit: true},
		Release: record.Release{Name: "shop", Namespace: "tenant", ContextNamespace: "tenant", Dir: "chart",
			Files: map[string]string{"templates/job.yaml": "kind: Job\nargs: " + all + "\n"},
			Manifests: []record.Manifest{{Ref: job, Namespaced: true, Body: body,
				Source: record.Source{File: "templates/job.yaml", Line: 1}, Hook: &record.Hook{Events: []string{"pre-install"}}}}},
		Phases: []record.Phase{
			{Name: record.PhaseInstall, Start: start, End: start.Add(5 * time.Second), Error: all,
				Stop: &record.Stop{Object: job, Cause: all}},
			{Name: record.PhaseUninstall, Start: start.Add(10 * time.Second), End: start.Add(time.Minute)},
		},
		Objects: []record.Object{
			{Ref: job, UID: "job", Party: record.PartyRelease, Created: created, State: body},
			{Ref: record.Ref{Kind: "Pod", Namespace: "tenant", Name: "check-1"}, UID: "pod", Parent: "job",
				Link: record.LinkOwner, Party: record.PartyRelease, Created: created,
				State: json.RawMessage(`{"spec": {"containers": [{"name": "main"}]}, "status": {"phase": "Failed"}}`)},
		},
		Events: []record.Event{{At: created.At, Object: job, UID: "job", Warning: true,
			Reason: "BackoffLimitExceeded", Message: all}},
		Containers: []record.Container{container},
	}
}

// outputs returns each report and the recording, by name.
func outputs(t *testing.T, r *record.Recording) map[string]string {
	all, dir := map[string]string{}, t.TempDir()
	whole := report.New(report.Judged(judge.Judge(r, judge.Error), r))
	for _, name := range format.Names() {
		var text strings.Builder
		must(0, format.Write(&text, whole, name))
		all[name] = text.String()
	}
	must(0, format.WriteDir(dir, whole))
	must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[path[len(dir):]] = string(must(os.ReadFile(path)))
		}
		return err
	}))
	return all
}

func expectInEveryOutput(t *testing.T, r *record.Recording, password string) {
	for name, text := range outputs(t, r) {
		if !strings.Contains(text, password) {
			t.Errorf("%s lacks the password before masking, so the test shows nothing", name)
		}
	}
}

func TestNoOutputHoldsAPartOfASecret(t *testing.T) {
	for seed := range uint64(12 * len(holders)) {
		password, runs := newPassword(rand.New(rand.NewPCG(seed, 0)))
		value := holders[int(seed)%len(holders)](password)
		escaped, encoded := spellings(password)
		r := leaky(append(escaped, encoded...))
		if seed == 0 {
			expectInEveryOutput(t, r, runs[0])
		}
		knowing(value).Mask(r)
		for _, text := range encoded {
			runs = append(runs, text[len(text)/2-4:][:8])
		}
		for name, text := range outputs(t, r) {
			for _, run := range runs {
				if at := strings.Index(text, run); at >= 0 {
					t.Fatalf("seed %d: of %q in %q, %s holds %q", seed, password, value, name, text[max(0, at-40):min(len(text), at+40)])
				}
			}
		}
	}
}
