package assert

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// exhausted reports whether a message tells of a node that has run out of something.
func exhausted(text string) bool {
	return containsAny(strings.ToLower(text), "no space left on device", "disk quota exceeded", "too many open files in system",
		"the node was low on resource", "the node had condition", "disk-pressure", "memory-pressure", "pid-pressure")
}

// machineGaps finds the first sign that the machine under the cluster is spent.
// Any pod may fail then, in any way.
func (v *view) machineGaps() []gap {
	var texts []string
	for _, o := range v.objects {
		if o.Party == record.PartyCluster {
			continue
		}
		for _, e := range v.events[o.UID] {
			if e.Warning {
				texts = append(texts, e.Message)
			}
		}
		for _, c := range v.containers[o.UID] {
			texts = append(texts, c.Message)
			for _, line := range c.Log {
				texts = append(texts, line.Text)
			}
		}
	}
	at := slices.IndexFunc(texts, exhausted)
	if at < 0 {
		return nil
	}
	g := clusterFailure("The cluster's machine ran out of room: " + clause(texts[at]) + ".")
	g.blocking = false // unless something did fail: another node may have had room
	return []gap{g}
}
