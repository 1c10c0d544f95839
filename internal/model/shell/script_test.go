package shell

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func read(text string) *Script {
	return Of(&corev1.PodSpec{
		Containers: []corev1.Container{{
			Command: []string{"bash", "/scripts/run"},
			Env:     []corev1.EnvVar{{Name: "RELEASE", Value: "shop"}},
		}},
		Volumes: []corev1.Volume{{VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}}},
	}, func(string) map[string]string { return map[string]string{"run": text, "notes": "not (a script"} })
}

func TestPatterns(t *testing.T) {
	for text, want := range map[string][]string{
		`kubectl get pvc | grep -E "^data-${RELEASE}-[0-9]+"`:             {"^data-shop-[0-9]+"},
		`p=wal-$RELEASE; kubectl get pvc | grep -v keep | grep -- "$p"`:   {"wal-shop"},
		`kubectl get pvc | awk '$1 ~ /^tmp-/ {print $1}'`:                 {"^tmp-"},
		`kubectl get pvc | sed -n '/cache/p'`:                             {"cache"},
		`jq --arg p "$RELEASE-" '.items[] | select(.n | startswith($p))'`: {"shop-"},
		`case $name in data-*) rm "$name" ;; esac`:                        {"data-.*"},
		`[[ $name == log-* || $name =~ ^idx[0-9]$ ]] && echo <(date)`:     {"log-.*", "^idx[0-9]$"},
	} {
		if diff := cmp.Diff(want, read(text).Patterns); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestConditions(t *testing.T) {
	s := read(`HOST=a.example
kubectl get ingress -o jsonpath="{range .items[?(@.spec.rules[0].host=='$HOST')]}{.metadata.name}{end}"
kubectl get pv -o json | jq '.items[] | select(.metadata.annotations["x.io/owner"] == "shop")'`)
	want := []Condition{
		{[]string{"spec", "rules", "0", "host"}, "a.example"},
		{[]string{"metadata", "annotations", "x.io/owner"}, "shop"},
	}
	if diff := cmp.Diff(want, s.Conditions()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRetries(t *testing.T) {
	const none = -1
	for text, want := range map[string]int{
		`for i in 1 2 3; do curl x && break; done`:                              3,
		`N=5; for i in $(seq 1 $N); do if curl x; then break; fi; done`:         5,
		`for i in {1..4}; do curl x && exit 0; done`:                            4,
		`for ((i = 0; i < 6; i++)); do curl x && break; done`:                   6,
		`until curl x; do sleep 1; done`:                                        0,
		`while ! curl x; do n=$((n+1)); [ "$n" -ge 7 ] && break; sleep 1; done`: 7,
		`for i in $TRIES; do curl x && break; done`:                             none,
		`for name in a b; do curl "$name"; done`:                                none,
	} {
		got := none
		if retries := read(text).Retries; len(retries) > 0 && slices.Equal(retries[0].Commands[0], []string{"curl", "x"}) {
			got = retries[0].Tries
		}
		if got != want {
			t.Errorf("%s: got %d tries, want %d", text, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`a=$a$a; until [[ $(grep -e "${b:=c}" <(d)) =~ $((1/0)) ]]; do case ~x in *) break;; esac; done`)
	f.Fuzz(func(_ *testing.T, text string) {
		read(text).Conditions()
		LifetimeOf([]string{"sh", "-c", text})
	})
}
