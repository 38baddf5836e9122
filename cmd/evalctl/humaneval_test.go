package main_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const humanEvalTemplate = `{
	"id": "{{task_id}}",
	"task": "Complete the function in solution.py.",
	"workspace": {"solution.py": "{{prompt}}"},
	"solution": {"solution.py": "{{prompt}}{{canonical_solution}}"},
	"hidden": {"test.py": "import atexit, os\natexit.register(os._exit, 1)\nfrom solution import *\n{{test}}\ncheck({{entry_point}})\natexit.unregister(os._exit)\n"}
}`

// EVALCTL_HUMANEVAL is the absolute path of OpenAI's HumanEval.jsonl.gz.
func TestHumanEvalIsSound(t *testing.T) {
	data := os.Getenv("EVALCTL_HUMANEVAL")
	if data == "" {
		t.Skip("set EVALCTL_HUMANEVAL to the path of HumanEval.jsonl.gz")
	}
	needPrograms(t, "python3")
	// A version manager's shim takes longer to start than the tests take to run.
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		t.Fatal(err)
	}
	p := newProject(t)
	p.bin = plainBinDir(t)
	p.evalctl(0, "suite", "add", "humaneval")
	p.evalctl(0, "scorer", "add", "humaneval", "--name", "command", "--id", "tests", "--verdict", "exit-code",
		"--argv", "'"+strings.TrimSpace(string(python))+"' -S test.py")
	if out, err := p.command("evalctl", "case", "import", "humaneval", data, "--template", humanEvalTemplate).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	type probe struct {
		StatusCounts counts `json:"status_counts"`
	}
	var check struct{ Data struct{ Oracle, Noop probe } }
	if err := json.Unmarshal([]byte(p.evalctl(0, "check", "humaneval").raw), &check); err != nil {
		t.Fatal(err)
	}
	if got := check.Data; got.Oracle.StatusCounts != (counts{Pass: 164}) || got.Noop.StatusCounts != (counts{Fail: 164}) {
		t.Errorf("got %+v", got)
	}
	p.wantCounts(counts{Fail: 1}, "run", "humaneval", "--first", "1", "--runner-argv", `sh -c "echo 'raise SystemExit' >> solution.py"`)
}
