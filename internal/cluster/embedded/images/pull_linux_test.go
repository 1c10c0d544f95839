package images

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/logline"
)

// moody is a registry that may answer with a status instead, or want a user.
type moody struct {
	tag    name.Tag
	status atomic.Int32
	user   atomic.Value
}

func serve(t *testing.T, content remote.Taggable) *moody {
	m, openImage := &moody{}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		if wanted := m.user.Load(); wanted != nil && wanted != user {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		} else if status := m.status.Load(); status != 0 && r.URL.Path != "/v2/" {
			w.Header().Set("Retry-After", "0")
			http.Error(w, "manifest unknown", int(status))
		} else {
			openImage.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	var err error
	m.tag, err = name.NewTag(server.Listener.Addr().String() + "/team/app:1")
	check(t, err)
	check(t, remote.Push(m.tag, content))
	return m
}

func imageFor(t *testing.T, architecture string) v1.Image {
	image, err := random.Image(16, 1)
	check(t, err)
	config, err := image.ConfigFile()
	check(t, err)
	config.OS, config.Architecture = "linux", architecture
	image, err = mutate.ConfigFile(image, config)
	check(t, err)
	return image
}

func TestTheCacheServesOnlyWhenTheRegistryGaveNoAnswer(t *testing.T) {
	for status, fault := range map[int32]logline.PullFault{
		401: logline.LoginRefused, 403: logline.LoginRefused, 404: logline.NoSuchImage,
		429: logline.PullMayRecover, 503: logline.PullMayRecover,
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			m, warm := serve(t, imageFor(t, hostPlatform.Architecture)), t.TempDir()
			pull := func(cache string) error {
				_, err := NewStore(t.Context(), cache, "").Pull(t.Context(), m.tag.Name(), nil)
				return err
			}
			check(t, pull(warm))
			m.status.Store(status)
			if err := pull(warm); (err == nil) != (fault == logline.PullMayRecover) {
				t.Errorf("with a warm cache: %v", err)
			}
			if err := pull(t.TempDir()); err == nil || logline.PullFaultOf(err.Error()) != fault {
				t.Errorf("with an empty cache: %v", err)
			}
		})
	}
}

func TestAReadOnlyCacheStillServes(t *testing.T) {
	m, old := serve(t, imageFor(t, hostPlatform.Architecture)), t.TempDir()
	_, err := NewStore(t.Context(), old, "").Pull(t.Context(), m.tag.Name(), nil)
	check(t, err)
	store := NewStore(t.Context(), t.TempDir(), "")
	store.ReadOnlyDir = old
	if store.Cached(m.tag.Name()) == nil {
		t.Error("the image was not found")
	}
}

func TestAnotherPlatformIsNamed(t *testing.T) {
	foreign := imageFor(t, "s390x")
	want := "no match for platform " + hostPlatform.String() + ": the image is for linux/s390x"
	index := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{
		Add:        foreign,
		Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "s390x"}},
	})
	store := NewStore(t.Context(), t.TempDir(), "")
	for _, content := range []remote.Taggable{foreign, index} {
		_, err := store.Pull(t.Context(), serve(t, content).tag.Name(), nil)
		if fmt.Sprint(err) != want || logline.PullFaultOf(want) != logline.OtherPlatform {
			t.Errorf("got %v", err)
		}
	}
	archive := filepath.Join(t.TempDir(), "image.tar")
	check(t, tarball.WriteToFile(archive, name.MustParseReference("app:1"), foreign))
	_, err := store.Load(t.Context(), archive, "", t.TempDir())
	check(t, err)
	if loaded, err := store.Present("app:1"); err != nil || fmt.Sprint(loaded.PlatformErr) != want {
		t.Errorf("loaded %+v, %v", loaded, err)
	}
}

func TestEachLoginIsTried(t *testing.T) {
	config := t.TempDir()
	check(t, os.WriteFile(filepath.Join(config, "config.json"), []byte(`{"credsStore": "long-gone"}`), 0o600))
	t.Setenv("DOCKER_CONFIG", config)
	m := serve(t, imageFor(t, hostPlatform.Architecture))
	pull := func(users ...string) error {
		var logins []Login
		for _, user := range users {
			logins = append(logins, Login{m.tag.RegistryStr() + "/", authn.AuthConfig{Username: user, Password: "x"}})
		}
		_, err := NewStore(t.Context(), t.TempDir(), "").Pull(t.Context(), m.tag.Name(), logins)
		return err
	}
	check(t, pull())
	m.user.Store("right")
	check(t, pull("wrong", "right", "other"))
	if err := fmt.Sprint(pull("wrong")); !strings.Contains(err, "docker-credential-long-gone") ||
		logline.PullFaultOf(err) != logline.LoginRefused {
		t.Errorf("got %v", err)
	}
}

func TestLoginsMatchAsAKubeletsDo(t *testing.T) {
	var entries []string
	for _, address := range []string{
		"*.example.com", "https://a.example.com/v1/", "a.example.com/team", "a.example.com:5000",
		"*.*.example.com", "https://index.docker.io/v1/", "docker.io/team",
	} {
		entries = append(entries, fmt.Sprintf(`%q: {"username": %[1]q, "password": "x"}`, address))
	}
	logins := LoginsIn(&corev1.Secret{Data: map[string][]byte{
		corev1.DockerConfigJsonKey: []byte(`{"auths": {` + strings.Join(entries, ",") + `}}`),
	}})
	for image, want := range map[string][]string{
		"a.example.com/team/app": {"a.example.com/team", "https://a.example.com/v1/", "*.example.com"},
		"b.example.com/team/app": {"*.example.com"},
		"a.example.com:5000/app": {"a.example.com:5000"},
		"a.b.example.com/app":    {"*.*.example.com"},
		"example.com/app":        nil,
		"team/app":               {"docker.io/team", "https://index.docker.io/v1/"},
	} {
		ref, err := parseName(image)
		check(t, err)
		var got []string
		for _, login := range loginsFor(ref.Context(), logins) {
			got = append(got, login.Auth.Username)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}
