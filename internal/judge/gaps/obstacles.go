package gaps

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// describePullFailure says why a pod's image could not be pulled. The text follows the name of the workload.
func describePullFailure(obstacle diagnose.Obstacle) string {
	text := fmt.Sprintf("did not run, since its image is not available: %s.", prose.Clause(obstacle.Message))
	switch obstacle.PullFault() {
	case logline.LoginRefused:
		text += " The registry wants a login, as it also may for a name that is wrong." +
			" Give the pod a pull secret, or load the image with --load-image."
	case logline.OtherPlatform:
		text += ` It is not built for the node's platform. Load one that is with --load-image, or name another in "images".`
	}
	return text
}

// needsSpecialNode matches the scheduler's message for a pod that needs a node with a label, or with a device such as a GPU.
var needsSpecialNode = regexp.MustCompile(`node affinity/selector|Insufficient \S+/`)

// describeMissingNode says why the test cluster had no node for a pod, and what the user can do.
func describeMissingNode(obstacle diagnose.Obstacle) string {
	reason, _, _ := strings.Cut(obstacle.Message, " preemption:")
	if needsSpecialNode.MatchString(reason) {
		return fmt.Sprintf("the test cluster has no such node as it asks for (%s), and none can stand in. "+
			"Ask for none in the values.", prose.Clause(reason))
	}
	return fmt.Sprintf("the test cluster is too small for it (%s). Ask for less or for fewer replicas in the values; "+
		"the embedded cluster has more room than kind.", prose.Clause(reason))
}
