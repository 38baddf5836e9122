package main_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScript runs testdata/script. Its user has acknowledged running unsandboxed.
//
// Many of the suites there have the runner "sh $EVALCTL_TASK_FILE", so that each case's task says
// what the agent does.
func TestScript(t *testing.T) {
	bin := binDir(t)
	testscript.Run(t, testscript.Params{
		Files: scriptFiles(t),
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
			env.Setenv(ackVariable, "1")
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "ci" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Getenv("CI") == "true", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"evalctl":  scriptCommand(scriptEvalctl),
			"json":     scriptCommand(scriptJSON),
			"verdicts": scriptCommand(scriptVerdicts),
			"nowhere":  scriptCommand(scriptNowhere),
			"gone":     scriptCommand(scriptGone),
			"replace":  scriptCommand(scriptReplace),
			"fill":     scriptCommand(scriptFill),
		},
	})
}

// scriptFiles lists every script or, with -short, a quick one for each main feature.
func scriptFiles(t *testing.T) []string {
	t.Helper()
	patterns := []string{"*"}
	if testing.Short() {
		patterns = []string{
			"check", "compare", "report", "rescore", "scorers_builtin", "secrets", "security_consent_required",
			"usage", "validate", "workspace",
		}
	}
	var files []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob("testdata/script/" + pattern + ".txtar")
		if len(matches) == 0 {
			t.Fatalf("no script matches %s", pattern)
		}
		files = append(files, matches...)
	}
	return files
}

func scriptCommand(run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) == 0 {
			ts.Fatalf("this command takes arguments, and no !")
		}
		run(ts, args)
	}
}

// evalctl [=STATUS] ARG... requires exactly that exit status, by default 0.
func scriptEvalctl(ts *testscript.TestScript, args []string) {
	want, got := "=0", "=0"
	if strings.HasPrefix(args[0], "=") {
		want, args = args[0], args[1:]
	}
	err := ts.Exec("evalctl", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = "="+strconv.Itoa(exit.ExitCode()), nil
	}
	ts.Check(err)
	if got != want || strings.Contains(ts.ReadFile("stderr"), "goroutine ") {
		ts.Fatalf("exit status %s, want %s and no stack trace", got, want)
	}
}

// json FILE PATH=VALUE... requires that FILE, which may be stdout, is one JSON value with these
// values at dotted paths. A step of * takes each item of a list, and the values are joined by commas.
func scriptJSON(ts *testscript.TestScript, args []string) {
	var document any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &document))
	for _, arg := range args[1:] {
		path, want, _ := strings.Cut(arg, "=")
		if got := scriptLookup(document, strings.Split(path, ".")); got != want {
			ts.Fatalf("%s is %s, want %s", path, got, want)
		}
	}
}

func scriptLookup(value any, path []string) string {
	if len(path) == 0 {
		if number, ok := value.(float64); ok {
			return fmt.Sprintf("%.7g", number)
		}
		return fmt.Sprint(value)
	}
	if object, ok := value.(map[string]any); ok {
		if member, ok := object[path[0]]; ok {
			return scriptLookup(member, path[1:])
		}
	}
	list, ok := value.([]any)
	if !ok {
		return "absent"
	}
	var found []string
	for i, item := range list {
		if path[0] == "*" || path[0] == strconv.Itoa(i) {
			found = append(found, scriptLookup(item, path[1:]))
		}
	}
	return strings.Join(found, ",")
}

// verdicts RUN requires that each case's id starts with the status that it got, and that its
// score.json matches the pattern in its "says" key.
func scriptVerdicts(ts *testscript.TestScript, args []string) {
	dirs, _ := filepath.Glob(ts.MkAbs("evals/runs/" + args[0] + "/cases/*"))
	var run struct {
		CaseCount int `json:"case_count"`
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("evals/runs/"+args[0]+"/run.json")), &run))
	if len(dirs) != run.CaseCount {
		ts.Fatalf("%d trials of %d cases", len(dirs), run.CaseCount)
	}
	var wrong []string
	for _, dir := range dirs {
		var trial struct{ ID, Says, Status string }
		score := ts.ReadFile(dir + "/score.json")
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(dir+"/input.json")), &trial))
		ts.Check(json.Unmarshal([]byte(score), &trial))
		if !strings.HasPrefix(trial.ID, trial.Status+"-") || !regexp.MustCompile(trial.Says).MatchString(score) {
			wrong = append(wrong, score)
		}
	}
	if wrong != nil {
		ts.Fatalf("unexpected verdicts:\n%s", strings.Join(wrong, ""))
	}
}

// nowhere PATTERN DIR... requires that no name, file or link under them matches.
func scriptNowhere(ts *testscript.TestScript, args []string) {
	pattern := regexp.MustCompile(args[0])
	for _, dir := range args[1:] {
		ts.Check(filepath.WalkDir(ts.MkAbs(dir), func(path string, d fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			content, _ := os.Readlink(path)
			if d.Type().IsRegular() {
				content = ts.ReadFile(path)
			}
			if match := pattern.FindString(d.Name() + "\n" + content); match != "" {
				return fmt.Errorf("%s holds %q", path, match)
			}
			return nil
		}))
	}
}

// gone FILE requires that the processes listed in it have ended.
func scriptGone(ts *testscript.TestScript, args []string) {
	for word := range strings.FieldsSeq(ts.ReadFile(args[0])) {
		pid, err := strconv.Atoi(word)
		ts.Check(err)
		if !pollUntil(func() bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }) {
			ts.Fatalf("process %d is alive", pid)
		}
	}
}

// replace GLOB OLD NEW edits the one file that matches.
func scriptReplace(ts *testscript.TestScript, args []string) {
	files, _ := filepath.Glob(ts.MkAbs(args[0]))
	if len(files) != 1 || !strings.Contains(ts.ReadFile(files[0]), args[1]) {
		ts.Fatalf("want one file that holds %q, of %q", args[1], files)
	}
	ts.Check(os.WriteFile(files[0], []byte(strings.ReplaceAll(ts.ReadFile(files[0]), args[1], args[2])), 0o644))
}

// fill FILE TEXT N repeats TEXT, which has Go's escapes, in place of each <TEXT> in FILE.
func scriptFill(ts *testscript.TestScript, args []string) {
	text, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	n, err := strconv.Atoi(args[2])
	ts.Check(err)
	scriptReplace(ts, []string{args[0], "<" + args[1] + ">", strings.Repeat(text, n)})
}
