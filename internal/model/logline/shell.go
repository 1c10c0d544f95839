package logline

import (
	"regexp"
	"strings"
)

var (
	// shellPosition matches how bash, dash and BusyBox say where in a script they met a problem: "bash: line 3: ",
	// "/bin/sh: 3: " or "sh: set: line 3: ". In a function of a script given with -c, bash calls itself "environment" or "main".
	shellPosition = regexp.MustCompile(
		`^(?:\S*/)?(?:(?:[bd]?a?sh|\S+\.sh|environment|main|--): (?:\S+: )?line \d+|d?a?sh: \d+|\S+\.sh: \d+): (.*)`)
	// scriptMistake matches the complaints that mean that the script itself is wrong, whatever it works on.
	scriptMistake = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`(?:invalid|illegal|bad) (?:option|number|variable|trap|signal|identifier|array|fd|function|for loop|arithmetic)`,
		`not a valid identifier|numeric argument required|readonly variable|is read only|division by 0|divide by zero`,
		`missing .?[\]}]|(?:operator|operand|expression|argument) expected|unexpected (?:operator|token|EOF|end of file)`,
		`syntax error|bad substitution|can only .*(?:function|sourced)|only meaningful in|not in a function`,
		`delimited by end-of-file|value too great for base|shift count|can't shift|: usage: |requires an argument`,
	}, "|"))
)

// IsFromShell reports whether a line is a shell's complaint that it cannot run a line of its script as written.
func IsFromShell(line string) bool {
	program, _, _ := strings.Cut(line, ": ")
	if !hasSuffixFold(program, "sh", "environment", "main", "--") { // this spares most lines the regular expression
		return false
	}
	match := shellPosition.FindStringSubmatch(line)
	return match != nil && scriptMistake.MatchString(match[1])
}
