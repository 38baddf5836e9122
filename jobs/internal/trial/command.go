package trial

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"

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
	shell string // used if argv is nil
	cwd   string
}

func (l commandLine) mentions(name string) bool {
	inArg := func(arg string) bool { return mentions(arg, name) }
	return mentions(l.shell, name) || slices.ContainsFunc(l.argv, inArg)
}

// variables returns our variables for a command line whose files are in dir.
func (a *attempt) variables(line commandLine, dir commandDir) map[string]string {
	vars := map[string]string{
		"EVALCTL_WORKSPACE":    a.dir.workspace.Dir,
		"EVALCTL_TASK_FILE":    dir.taskFile(),
		"EVALCTL_CASE_FILE":    dir.caseFile(),
		"EVALCTL_OUTPUT_FILE":  dir.outputFile(),
		"EVALCTL_DIFF_FILE":    "",
		"EVALCTL_METRICS_FILE": dir.metricsFile(),
		"EVALCTL_RUNNER_DIR":   dir.path(spec.RunnerDir),
		"EVALCTL_REPEAT":       strconv.Itoa(a.key.Repeat),
		"EVALCTL_SLOT":         strconv.Itoa(a.slot.Index),
		caseIDVar:              a.c.ID,
	}
	if a.c.Diff != "" {
		vars["EVALCTL_DIFF_FILE"] = dir.diffFile()
	}
	// A long task would keep any command from starting, so only those that ask get it.
	if line.mentions(taskVar) {
		vars[taskVar] = a.c.Task
	}
	return vars
}

// command fills in a command line with vars, and gives it its directory and environment.
func (a *attempt) command(line commandLine, vars map[string]string) exec.Command {
	argv := []string{"sh", "-c", line.shell}
	if line.argv != nil {
		argv = substituteArgv(line.argv, vars)
	}
	dir := substitute(line.cwd, vars)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(a.dir.workspace.Dir, dir)
	}
	return exec.Command{Argv: argv, Dir: dir, Env: a.environ(vars)}
}

// environ returns a command's whole environment, sorted by name.
func (a *attempt) environ(vars map[string]string) []string {
	// Without a ceiling, git in a workspace would find a repository around the work directory.
	env := map[string]string{"GIT_CEILING_DIRECTORIES": string(a.dir.root)}
	maps.Copy(env, a.env.vars)
	maps.Copy(env, vars)
	entries := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}
