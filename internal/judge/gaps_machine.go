package judge

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func diskFull(text string) bool {
	return prose.Mentions(strings.ToLower(text), "no space left on device", "disk quota exceeded")
}

// exhausted reports whether Kubernetes tells of a node that has run out of something.
func exhausted(text string) bool {
	return diskFull(text) || prose.Mentions(strings.ToLower(text), "too many open files in system",
		"the node was low on resource", "the node had condition", "disk-pressure", "memory-pressure", "pid-pressure")
}

// machineGaps finds the first sign that the machine under the cluster is spent.
// Any pod may fail then, in any way.
func machineGaps(rel *index.Release) []gap {
	var texts []string
	for _, o := range rel.Objects.All {
		if o.Party == record.PartyCluster {
			continue
		}
		for _, e := range o.Events {
			if e.Warning {
				texts = append(texts, e.Message)
			}
		}
		for _, c := range o.Containers {
			if c.Reason != "Error" && c.Reason != "Completed" { // then the message is the program's own
				texts = append(texts, c.Message)
			}
			// A program may print anything, and may have filled only a volume of its own.
			for _, line := range c.Log {
				if rel.Environment.DiskFull && diskFull(line.Text) {
					texts = append(texts, line.Text)
				}
			}
		}
	}
	at := slices.IndexFunc(texts, exhausted)
	if at < 0 {
		return nil
	}
	g := clusterFailure("The cluster's machine ran out of room: " + prose.Clause(texts[at]) + ".")
	g.blocking = false // unless something did fail: another node may have had room
	return []gap{g}
}
