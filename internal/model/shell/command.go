package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxDepth bounds how far scripts that run other scripts are followed.
const maxDepth = 10

var (
	// wrappers are the commands that run another command, which they are given as arguments.
	wrappers = []string{"exec", "command", "type", "env", "nice", "nohup", "timeout", "xargs"}
	// wrapperFlagsWithValue are the flags of wrappers whose value is the next argument.
	wrapperFlagsWithValue = []string{"-I", "-d", "-s", "-u", "-n", "-P"}
	// wrapperSetting matches what a wrapper takes before its command: a flag, a duration or an assignment.
	wrapperSetting = regexp.MustCompile(`^(-.*|[\d.]+[smhd]?|\w+=.*)$`)
)

func isWrapper(program string) bool { return slices.Contains(wrappers, path.Base(program)) }

func isShell(program string) bool { return path.Base(program) == "sh" || path.Base(program) == "bash" }

// wrappedCommand returns the command among a wrapper's arguments, or nil if there is none.
func wrappedCommand(args []string) []string {
	for i := 0; i < len(args); i++ {
		switch {
		case slices.Contains(wrapperFlagsWithValue, args[i]):
			i++
		case !wrapperSetting.MatchString(args[i]):
			return args[i:]
		}
	}
	return nil
}

// shellInput is what a shell is told to run.
type shellInput struct {
	// operand is the script itself if inline is set, as by "-c". Otherwise it is the name of the script's file.
	operand string
	inline  bool
}

// inputOfShell reads the arguments of sh or bash. It returns false if the shell would read its standard input.
func inputOfShell(args []string) (shellInput, bool) {
	inline := false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+"):
			inline = inline || strings.Contains(arg, "c")
			if strings.ContainsAny(arg, "oO") {
				i++ // The option's name follows, as in "-euo pipefail".
			}
		default:
			return shellInput{operand: arg, inline: inline}, true
		}
	}
	return shellInput{}, false
}
