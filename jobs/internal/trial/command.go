package trial

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"evalctl/exec"
	"evalctl/jobs/internal/spec"
)

// The two variables that hold a case's own text.
const (
	taskVar   = "EVALCTL_TASK"
	caseIDVar = "EVALCTL_CASE_ID"
)

// commandLine is a runner's or scorer's command as the suite gives it.
type commandLine struct {
	argv  []string
	shell string
	cwd   string
}

// command fills in a command line for this attempt.
func (a *attempt) command(s stage, line commandLine, scorer bool) exec.Command {
	vars := a.variables(s, line, scorer)
	cmd := exec.Command{Argv: []string{"sh", "-c", line.shell}, Dir: substitute(line.cwd, vars)}
	if line.argv != nil {
		cmd.Argv = make([]string, len(line.argv))
		for i, arg := range line.argv {
			cmd.Argv[i] = substituteArg(arg, vars, isScript(line.argv[:i]))
		}
	}
	if !filepath.IsAbs(cmd.Dir) {
		cmd.Dir = filepath.Join(a.workspace.Dir, cmd.Dir)
	}
	// Without a ceiling, git in a workspace would find a repository around the work directory.
	env := map[string]string{"GIT_CEILING_DIRECTORIES": string(a.scratch)}
	maps.Copy(env, a.env.vars)
	maps.Copy(env, vars)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		cmd.Env = append(cmd.Env, name+"="+env[name])
	}
	return cmd
}

func (a *attempt) variables(s stage, line commandLine, scorer bool) map[string]string {
	vars := map[string]string{
		"EVALCTL_WORKSPACE":    a.workspace.Dir,
		"EVALCTL_TASK_FILE":    s.taskFile(),
		"EVALCTL_CASE_FILE":    s.caseFile(),
		"EVALCTL_OUTPUT_FILE":  s.outputFile(),
		"EVALCTL_DIFF_FILE":    "",
		"EVALCTL_METRICS_FILE": s.metricsFile(),
		"EVALCTL_RUNNER_DIR":   s.path(spec.RunnerDir),
		"EVALCTL_REPEAT":       strconv.Itoa(a.key.Repeat),
		"EVALCTL_SLOT":         strconv.Itoa(a.slot.Index),
		caseIDVar:              a.c.ID,
	}
	if a.c.Diff != "" {
		vars["EVALCTL_DIFF_FILE"] = s.diffFile()
	}
	if scorer {
		vars["EVALCTL_SCORER_DIR"] = s.path(spec.ScorerDir)
		vars["EVALCTL_OUTPUT_TRUNCATED"] = strconv.FormatBool(a.execution.OutputTruncated)
	}
	// A long task would keep any command from starting, so only those that ask get it.
	if names(line.shell, taskVar) || slices.ContainsFunc(line.argv, func(arg string) bool { return names(arg, taskVar) }) {
		vars[taskVar] = a.c.Task
	}
	return vars
}

// names reports whether text holds name as a whole word.
func names(text, name string) bool {
	for {
		_, after, found := strings.Cut(text, name)
		if !found || nameLength(after) == 0 {
			return found
		}
		text = after
	}
}

// isScript reports whether the argument after before is a shell's script. A script that is
// nothing but "$EVALCTL_TASK" is left for the shell to expand, which does not parse it as code.
func isScript(before []string) bool {
	wantsScript := false
	for i, arg := range slices.Backward(before) {
		switch {
		case isOption(arg):
			wantsScript = wantsScript || !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c")
		case slices.Contains([]string{"sh", "ash", "bash", "dash", "zsh", "ksh"}, filepath.Base(arg)):
			return wantsScript
		case i == 0 || !isOption(before[i-1]) || !strings.HasSuffix(before[i-1], "o"): // unlike -o pipefail
			return false
		}
	}
	return false
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+") }

// substituteArg is [substitute] that also fills in a case's text, where no program could take it
// for code: as a whole argument, or as the whole value of a flag.
func substituteArg(arg string, vars map[string]string, script bool) string {
	flag, value := "", arg
	if before, after, found := strings.Cut(arg, "="); found && strings.HasPrefix(arg, "-") && !strings.ContainsAny(before, " \t\n") {
		flag, value = before+"=", after
	}
	if name, rest := cutVariable(value); !script && rest == "" && (name == taskVar || name == caseIDVar) {
		return flag + vars[name]
	}
	return substitute(arg, vars)
}

// substitute replaces $NAME and ${NAME} of our variables, once, and leaves all else as written.
func substitute(text string, vars map[string]string) string {
	var out strings.Builder
	for {
		dollar := strings.IndexByte(text, '$')
		if dollar < 0 {
			return out.String() + text
		}
		name, rest := cutVariable(text[dollar:])
		if value, ours := vars[name]; ours && name != taskVar && name != caseIDVar {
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
		if name, rest, closed := strings.Cut(inner, "}"); closed {
			return name, rest
		}
	} else if bare, found := strings.CutPrefix(text, "$"); found {
		return bare[:nameLength(bare)], bare[nameLength(bare):]
	}
	return "", text
}

func nameLength(text string) int {
	end := strings.IndexFunc(text, func(c rune) bool {
		return c != '_' && (c < '0' || c > '9') && (c < 'A' || c > 'Z') && (c < 'a' || c > 'z')
	})
	if end < 0 {
		return len(text)
	}
	return end
}
