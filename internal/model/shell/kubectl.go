package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

var (
	// kubectlVerbs are the commands of kubectl that take a resource type next.
	kubectlVerbs = strings.Fields("annotate delete describe get label patch scale wait")
	// kubectlVerbGroups are the commands that take a subcommand, and then a resource type.
	kubectlVerbGroups = []string{"rollout", "set"}
	// kubectlFlagsWithValue are the flags whose value may be the next argument.
	kubectlFlagsWithValue = strings.Fields(`-n --namespace -l --selector -o --output -f --filename -k -p --patch --type --for
		--timeout --request-timeout --replicas --field-selector --grace-period --context --kubeconfig --subresource -v`)
)

// ResourceTypes returns the resource types that the script passes to kubectl, in lower case and otherwise as it writes
// them: "hr", "deployment" or "jobs.batch".
func (s *Script) ResourceTypes() []string {
	var types []string
	for _, command := range s.Commands {
		for _, operand := range typeOperands(kubectlOperands(command)) {
			typeList, _, _ := strings.Cut(strings.ToLower(operand), "/")
			types = ordered.Add(types, strings.Split(typeList, ",")...)
		}
	}
	return ordered.Without(types, []string{""})
}

// kubectlOperands returns the arguments after "kubectl", without flags. A command that lacks that word is taken whole, since
// kubectl may be the entrypoint of the image.
func kubectlOperands(command []string) []string {
	program := slices.IndexFunc(command, func(word string) bool { return path.Base(word) == "kubectl" })
	var operands []string
	for i := program + 1; i < len(command); i++ {
		switch {
		case slices.Contains(kubectlFlagsWithValue, command[i]):
			i++
		case !strings.HasPrefix(command[i], "-"):
			operands = append(operands, command[i])
		}
	}
	return operands
}

// typeOperands returns those of kubectl's operands that name types: either one TYPE, or several TYPE/NAME.
func typeOperands(operands []string) []string {
	switch {
	case len(operands) > 2 && slices.Contains(kubectlVerbGroups, operands[0]):
		operands = operands[2:]
	case len(operands) > 1 && slices.Contains(kubectlVerbs, operands[0]):
		operands = operands[1:]
	default:
		return nil
	}
	if !strings.Contains(operands[0], "/") {
		return operands[:1]
	}
	return slices.DeleteFunc(operands, func(operand string) bool {
		return !strings.Contains(operand, "/") || strings.Contains(operand, "=") // a label's key may have a slash too
	})
}
