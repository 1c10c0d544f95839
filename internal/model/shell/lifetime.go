package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Lifetime says whether a container exits by itself, as far as its command shows.
type Lifetime int

// The lifetimes.
const (
	// LifetimeUnknown means that the command runs a program or a script file whose behavior is not visible in the command.
	LifetimeUnknown Lifetime = iota
	// MayEnd means that the command has a timeout, is a short sleep, or is an inline script that is not plainly endless.
	MayEnd
	// Endless means that the command runs until it is killed, as "sleep infinity" does.
	Endless
)

var (
	// longSleep matches a duration that outlasts any hook: hours, days, or at least 1000 seconds.
	longSleep = regexp.MustCompile(`^(inf|infinity|\d+[hd]|\d{4,}s?)$`)
	// exitCommands can end a script that would otherwise run forever.
	exitCommands = []string{"break", "exit", "return", "kill", "pkill", "killall", "timeout"}
	// proxyPrograms do nothing but forward connections until they are killed.
	proxyPrograms = []string{"cloud-sql-proxy", "cloud_sql_proxy", "alloydb-auth-proxy"}
)

// LifetimeOf returns whether a container with the given command and arguments exits by itself. It ignores signal handlers
// ("trap"), since they run only when a signal arrives.
func LifetimeOf(command []string) Lifetime { return lifetimeOfCommand(command, 0) }

func lifetimeOfCommand(command []string, depth int) Lifetime {
	if len(command) == 0 || depth > maxDepth {
		return LifetimeUnknown
	}
	program, args := path.Base(command[0]), command[1:]
	switch {
	case program == "timeout":
		return MayEnd
	case isWrapper(program):
		return lifetimeOfCommand(wrappedCommand(args), depth)
	case isShell(program):
		if input, ok := inputOfShell(args); ok && input.inline {
			return lifetimeOfScript(input.operand, depth+1)
		}
	case isEndlessProgram(program, args):
		return Endless
	case program == "sleep":
		return MayEnd
	}
	return LifetimeUnknown
}

func isEndlessProgram(program string, args []string) bool {
	switch program {
	case "sleep":
		return slices.ContainsFunc(args, longSleep.MatchString)
	case "tail":
		follows := slices.Contains(args, "-f") || slices.Contains(args, "-F")
		endsWithProcess := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--pid") })
		return follows && !endsWithProcess
	case "kubectl":
		return len(args) > 0 && (args[0] == "proxy" || args[0] == "port-forward")
	}
	return slices.Contains(proxyPrograms, program)
}

func lifetimeOfScript(script string, depth int) Lifetime {
	file, err := parse(script)
	if err != nil {
		return MayEnd
	}
	mayExit := slices.ContainsFunc(calls(file), func(call *syntax.CallExpr) bool {
		return slices.Contains(exitCommands, path.Base(call.Args[0].Lit()))
	})
	if !mayExit && statementsNeverEnd(file.Stmts, depth) {
		return Endless
	}
	return MayEnd
}

// statementsNeverEnd reports whether statements never finish. An endless statement in the background counts only if a "wait"
// follows it.
func statementsNeverEnd(statements []*syntax.Stmt, depth int) bool {
	endlessInBackground := false
	for _, statement := range statements {
		endless := commandNeverEnds(statement.Cmd, depth)
		if statement.Background {
			endlessInBackground = endless
		} else if endless || endlessInBackground && waitsForLastJob(statement.Cmd) {
			return true
		}
	}
	return false
}

func commandNeverEnds(command syntax.Command, depth int) bool {
	switch command := command.(type) {
	case *syntax.CallExpr:
		return lifetimeOfCommand(variables{}.arguments(command.Args), depth) == Endless
	case *syntax.WhileClause:
		return !command.Until && isAlwaysTrue(command.Cond)
	case *syntax.BinaryCmd:
		return command.Op == syntax.AndStmt && statementsNeverEnd([]*syntax.Stmt{command.X, command.Y}, depth)
	case *syntax.Block:
		return statementsNeverEnd(command.Stmts, depth)
	case *syntax.Subshell:
		return statementsNeverEnd(command.Stmts, depth)
	}
	return false
}

func isAlwaysTrue(condition []*syntax.Stmt) bool {
	if len(condition) != 1 || condition[0].Negated {
		return false
	}
	call, ok := condition[0].Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) == 1 && slices.Contains([]string{"true", ":"}, call.Args[0].Lit())
}

// waitsForLastJob reports whether a command is "wait" or "wait $!".
func waitsForLastJob(command syntax.Command) bool {
	call, ok := command.(*syntax.CallExpr)
	if !ok {
		return false
	}
	const lastJob = "$!"
	words := variables{"!": lastJob}.arguments(call.Args)
	return slices.Equal(words, []string{"wait"}) || slices.Equal(words, []string{"wait", lastJob})
}
