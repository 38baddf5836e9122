package trial

import (
	"path/filepath"
	"slices"
	"strings"
)

// substituteArgv fills in our variables in each argument.
func substituteArgv(argv []string, vars map[string]string) []string {
	filled := make([]string, len(argv))
	for i, arg := range argv {
		filled[i] = substituteArg(arg, vars, isScript(argv[:i]))
	}
	return filled
}

// substituteArg is [substitute] that also fills in a case's text, where no program could take it
// for code: as a whole argument, or as the whole value of a flag.
func substituteArg(arg string, vars map[string]string, script bool) string {
	flag, value := cutFlag(arg)
	name, rest := cutVariable(value)
	if !script && rest == "" && holdsCaseText(name) {
		return flag + vars[name]
	}
	return substitute(arg, vars)
}

// cutFlag splits "--name=value" after the equals sign. Any other argument is all value.
func cutFlag(arg string) (flag, value string) {
	name, value, found := strings.Cut(arg, "=")
	if !found || !strings.HasPrefix(name, "-") || strings.ContainsAny(name, " \t\n") {
		return "", arg
	}
	return name + "=", value
}

func holdsCaseText(name string) bool { return name == taskVar || name == caseIDVar }

// substitute replaces $NAME and ${NAME} of our variables, once, and leaves all else as written.
func substitute(text string, vars map[string]string) string {
	var out strings.Builder
	for {
		dollar := strings.IndexByte(text, '$')
		if dollar < 0 {
			return out.String() + text
		}
		name, rest := cutVariable(text[dollar:])
		if value, ours := vars[name]; ours && !holdsCaseText(name) {
			out.WriteString(text[:dollar] + value)
			text = rest
		} else {
			out.WriteString(text[:dollar+1])
			text = text[dollar+1:]
		}
	}
}

// cutVariable splits off a leading $NAME or ${NAME}. The name is empty if there is none.
func cutVariable(text string) (name, rest string) {
	if inner, braced := strings.CutPrefix(text, "${"); braced {
		name, rest, closed := strings.Cut(inner, "}")
		if !closed {
			return "", text
		}
		return name, rest
	}
	bare, found := strings.CutPrefix(text, "$")
	if !found {
		return "", text
	}
	end := nameLength(bare)
	return bare[:end], bare[end:]
}

// nameLength is the length of the variable name that text starts with.
func nameLength(text string) int {
	end := strings.IndexFunc(text, func(c rune) bool {
		return c != '_' && (c < '0' || c > '9') && (c < 'A' || c > 'Z') && (c < 'a' || c > 'z')
	})
	if end < 0 {
		return len(text)
	}
	return end
}

// mentions reports whether text holds name, other than as the start of a longer name.
func mentions(text, name string) bool {
	for {
		_, after, found := strings.Cut(text, name)
		if !found {
			return false
		}
		if nameLength(after) == 0 {
			return true
		}
		text = after
	}
}

// isScript reports whether the argument after before is a shell's script. A script that is
// nothing but "$EVALCTL_TASK" is left for the shell to expand, which does not parse it as code.
func isScript(before []string) bool {
	wantsScript := false
	for i, arg := range slices.Backward(before) {
		if isOption(arg) {
			if !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c") {
				wantsScript = true
			}
			continue
		}
		if isShell(arg) {
			return wantsScript
		}
		// The only other word between a shell and its script is a value, as in -o pipefail.
		isValue := i > 0 && isOption(before[i-1]) && strings.HasSuffix(before[i-1], "o")
		if !isValue {
			return false
		}
	}
	return false
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+") }

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "ash", "bash", "dash", "zsh", "ksh"}, filepath.Base(program))
}
