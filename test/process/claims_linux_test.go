package process

import (
	"strings"
	"testing"
)

// testClaims holds for kind and embedded alike: they bind what real storage would, and blame no chart for the rest.
func testClaims(t *testing.T, cluster string) {
	r := newMachine(t).start(cluster, "testdata/claims", "--scenario=claims", "--parallel=3")
	r.assertStatus(3)
	r.assertVerdicts(map[string]string{
		"unmounted": "pass", "shared": "pass", "block": "inconclusive", "waits-for-pod": "inconclusive",
	})
	for _, want := range []string{"provisioner refused it", "no pod mounts it", "the wait was ended early"} {
		if !strings.Contains(read(r.stdout), want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}
