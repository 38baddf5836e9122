package spec

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

const plainCase = `{"task": "t", "expect": {"exact": "a"}}`

// checkSuite writes and checks a suite, whose suite.json and cases.jsonl may be left out.
func checkSuite(t *testing.T, files map[string]string) (*Suite, error) {
	t.Helper()
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{SuiteFile: "{}", "cases.jsonl": plainCase})
	writeFiles(t, dir, files)
	s := loadWith(t, dir, latestGrammar())
	return s, s.Check(func(*Case) error { return nil })
}

// writeFiles makes a link of a text that starts with "-> ".
func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		var err error
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = os.Symlink(target, path)
		} else {
			err = os.WriteFile(path, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// wantProblem requires no error if want is empty.
func wantProblem(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// openAsSnapshot opens a suite of one case as a release that accepted it would have stored it.
func openAsSnapshot(t *testing.T, files map[string]string) *Snapshot {
	t.Helper()
	run := &artifacts.Run{Dir: t.TempDir(), Info: artifacts.Info{FormatVersion: 1, CaseCount: 1}}
	writeFiles(t, run.SnapshotDir(), map[string]string{SuiteFile: "{}"})
	writeFiles(t, run.SnapshotDir(), files)
	snapshot, err := OpenSnapshot(run)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(snapshot.Close)
	return snapshot
}

func TestSchemaMistakes(t *testing.T) {
	for schema, want := range map[string]string{
		`{"exclusiveMinimun": 1}`:                        `unknown keyword "exclusiveMinimun"`,
		`{"unevaluatedProperties": {"multipleof": 2}}`:   `json_schema.unevaluatedProperties has an unknown keyword`,
		`{"$defs": {"a": {"max_properties": 1}}}`:        `json_schema.$defs.a has an unknown keyword`,
		`{"items": {"ref": "#"}}`:                        `unknown keyword "ref"`,
		`{"_type": "string"}`:                            `unknown keyword "_type"`,
		`{"min": 1}`:                                     `unknown keyword "min"`,
		`{"if": true, "when": {"required": ["a"]}}`:      `unknown keyword "when"`,
		`{"additionalPropertes": false}`:                 `unknown keyword "additionalPropertes"`,
		`{"requierd": ["a"]}`:                            `unknown keyword "requierd"`,
		`{"propertes": {"a": true}}`:                     `unknown keyword "propertes"`,
		`{"type": "int"}`:                                `type cannot be "int"`,
		`{"type": ""}`:                                   `type cannot be ""`,
		`{"not": {"type": "nul"}}`:                       `json_schema.not.type cannot be "nul"`,
		`{"anyOf": [{"type": ["string", "None"]}]}`:      `json_schema.anyOf.0.type cannot be "None"`,
		`{"multipleOf": 0}`:                              `must be above 0`,
		`{"items": null}`:                                `is null`,
		`{"name": "a", "schema": {"type": "object"}}`:    `a schema under the unknown keyword "schema"`,
		`{"type": "object", "age": {"type": "integer"}}`: `a schema under the unknown keyword "age"`,

		`{"$schema": "http://json-schema.org/draft-07/schema", "dependencies": {"a": {"typ": "object"}}}`: `"typ"`,
		`{"$schema": "http://json-schema.org/draft-04/schema#"}`:                                          `not supported`,

		// Annotations, extensions, data, and what generators write.
		`{"when": "always", "them": {"year": 2020}, "item": 3, "requires": "a login", "max": "unknown", "ref": 7}`: "",
		`{"x-type": {"type": "string"}, "x-min": 1, "example": {"type": "object"}, "units": "cm", "titel": ""}`:    "",
		`{"properties": {"min": {}, "typ": {"const": {"type": "int"}, "default": {"minimun": 1}}}}`:                "",
		`{"$defs": {"Cat": {"properties": {"kind": {"const": "cat", "title": "Kind", "type": "string"}}}},
		  "discriminator": {"mapping": {"cat": "#/$defs/Cat"}, "propertyName": "kind"},
		  "oneOf": [{"$ref": "#/$defs/Cat"}], "contentMediaType": "application/json", "writeOnly": true}`: "",
		`{"$schema": "https://json-schema.org/draft/2020-12/schema", "id": "User", "type": "integer", "format": "int64",
		  "minimum": -9007199254740991, "maximum": 9223372036854775807, "markdownDescription": "", "nullable": false}`: "",
	} {
		t.Run(schema, func(t *testing.T) {
			line := `{"task": "t", "expect": {"json_schema": ` + strings.ReplaceAll(schema, "\n", "") + "}}\n"
			files := map[string]string{"cases.jsonl": line}
			_, err := checkSuite(t, files)
			wantProblem(t, err, want)

			c, err := openAsSnapshot(t, files).Case(0)
			wantProblem(t, err, "")
			wantProblem(t, c.Expect.SchemaErr, want)
		})
	}
}

func TestSnapshotHoldsOnlySpellingsThatEveryReleaseReads(t *testing.T) {
	s, err := checkSuite(t, map[string]string{
		SuiteFile: `{"runner": {"max_output_bytes": 4096.0, "ok_exit_codes": [0.0, 1e0], "env": {"N": 1.0}},
			"scorers": [{"name": "exact"}, {"name": "command", "id": "c", "argv": ["true"], "max_output_bytes": 1e3}]}`,
		"cases.jsonl": `{"id": "a", "task": "t", "n": 1.0, "expect": {"exit_code": 2.0,
			"json_schema": {"$schema": "http://json-schema.org/draft-07/schema", "maxLength": 1e2}}}`,
	})
	wantProblem(t, err, "")
	dir := filepath.Join(t.TempDir(), "snapshot")
	wantProblem(t, s.WriteSnapshot(dir, Filter{}, ignoreCase), "")
	for name, want := range map[string]string{
		SuiteFile: `{"runner":{"env":{"N":1.0},"max_output_bytes":4096,"ok_exit_codes":[0,1]},"scorers":[` +
			`{"name":"exact"},{"argv":["true"],"id":"c","max_output_bytes":1000,"name":"command"}]}`,
		"cases.jsonl": `{"expect":{"exit_code":2,"json_schema":{"$schema":"http://json-schema.org/draft-07/schema#",` +
			`"maxLength":100}},"id":"a","n":1.0,"task":"t"}`,
	} {
		got, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || string(got) != want+"\n" {
			t.Errorf("%s is %s (%v), want %s", name, got, err, want)
		}
	}

	_, err = checkSuite(t, map[string]string{SuiteFile: `{"runner": {"max_output_bytes": 4096.5}}`})
	wantProblem(t, err, "must be a whole number from 1 to")
}

func TestTreeMayNotShareAGitRepository(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"worktree":    {map[string]string{"t/.git": "gitdir: /home/u/r/.git/worktrees/t\n"}, "t/.git leads to /home/u/r"},
		"submodule":   {map[string]string{"t/a/b/.git": "gitdir: ../../../.git/modules/b\r\n"}, "worktree or submodule"},
		"link":        {map[string]string{"t/.git": "-> /"}, "leads out of the suite"},
		"linked file": {map[string]string{"t/.git": "-> f", "t/f": "gitdir: /r"}, "t/.git leads to /r"},
		"linked tree": {map[string]string{"t/sub": "-> ../u", "u/.git": "gitdir: /r"}, "t/sub/.git leads to /r"},
		"commondir":   {map[string]string{"t/.git/commondir": "../../r/.git\n"}, "commondir leads to ../../r/.git"},
		"work tree":   {map[string]string{"t/.git/config": "[core]\n\tworkTree = \"/r\"\n"}, "config leads to /r"},
		"bare":        {map[string]string{"t/r/HEAD": "", "t/r/commondir": "/r"}, "commondir leads to /r"},

		"whole clone with a submodule": {map[string]string{
			"t/.git/config":             "[core]\n\tbare = false\n",
			"t/.git/modules/lib/config": "[core]\n\tworktree = ../../../lib\n",
			"t/lib/.git":                "gitdir: ../.git/modules/lib\n",
		}, ""},
		"shared clone":        {map[string]string{"t/.git/objects/info/alternates": "/r/objects\n"}, ""},
		"not git's":           {map[string]string{"t/.git": "", "t/config": "worktree = /r", "t/commondir": "/r"}, ""},
		"submodule as runner": {map[string]string{"t/a": "", "runner/.git": "gitdir: ../../.git/modules/r"}, ""},
	} {
		for _, key := range []string{"workspace", "hidden", "solution"} {
			t.Run(name+" as "+key, func(t *testing.T) {
				c.files["cases.jsonl"] = fmt.Sprintf(`{"task": "t", %q: "t", "expect": {"exact": "a"}}`+"\n", key)
				_, err := checkSuite(t, c.files)
				wantProblem(t, err, c.want)
			})
		}
	}

	const inlineCase = `{"task": "t", "workspace": {".git": "gitdir: /r"}, "expect": {"exact": "a"}}`
	inline := map[string]string{"cases.jsonl": inlineCase + "\n"}
	_, err := checkSuite(t, inline)
	wantProblem(t, err, ".git leads to /r")
	_, err = openAsSnapshot(t, inline).Case(0)
	wantProblem(t, err, "")
}

func TestOneMistakeInManyCasesIsListedOnce(t *testing.T) {
	var cases strings.Builder
	for i := range 300 {
		fmt.Fprintf(&cases, `{"id": "unchecked%d", "task": "t"}`+"\n", i)
		fmt.Fprintf(&cases, `{"id": "typo%d", "task": "t", "expect": {"exakt": "a"}}`+"\n", i)
	}
	cases.WriteString(`{"id": "last", "expect": {"exact": "a"}}`)
	_, err := checkSuite(t, map[string]string{"cases.jsonl": cases.String()})
	problems := diag.All(err)
	if len(problems) != 3 || problems[1].DidYouMean != "exact" {
		t.Fatalf("got %v", err)
	}
	wantProblem(t, problems[0], `"unchecked0", so it could never fail; the same 299 more times, on lines 3, 5, 7, …`)
	wantProblem(t, problems[1], "cases.jsonl:2: expect.exakt is not a known key; the same 299 more times")
	wantProblem(t, problems[2], "cases.jsonl:601: the case has no task")
}

func TestDifferentMistakesAreListedUpToALimit(t *testing.T) {
	var cases strings.Builder
	for i := range maxProblems + 5 {
		fmt.Fprintf(&cases, `{"task": "t", "workspace": "missing%d"}`+"\n", i)
	}
	_, err := checkSuite(t, map[string]string{"cases.jsonl": cases.String()})
	problems := diag.All(err)
	if len(problems) != maxProblems+1 {
		t.Fatalf("got %d problems", len(problems))
	}
	wantProblem(t, problems[maxProblems], "5 more problems")
}

func TestWarnings(t *testing.T) {
	const cp1251 = "\xee\xf8\xe8\xe1\xea\xe0"
	withKeys := func(keys ...string) map[string]string {
		var cases strings.Builder
		for i, key := range keys {
			fmt.Fprintf(&cases, `{"id": %d, "task": "t", "expect": {"exact": "a"}, %q: 1}`+"\n", i, key)
		}
		return map[string]string{"cases.jsonl": cases.String()}
	}
	for _, c := range []struct {
		files map[string]string
		code  diag.Code
		want  string
	}{
		{map[string]string{"cases.jsonl": plainCase + "\n" + `{"task": "t", "expect": {"text_not_contains": "` + cp1251 + `"}}`},
			diag.EncodingAssumed, "cases.jsonl:2: the text is not UTF-8, and was read as Windows-1252"},
		{map[string]string{SuiteFile: "{\n" + `"description": "` + cp1251 + `"}`}, diag.EncodingAssumed, "suite.json:2: "},
		{map[string]string{SuiteFile: `{"description": "ошибка"}`}, "", ""},

		{withKeys("n", "patch", "patch"), diag.CaseKeyUnused, `:2: 2 cases have the key "patch", which is handed to the runner`},
		{withKeys("FAIL_TO_PASS"), diag.CaseKeyUnused, "is handed to the runner"},
		{withKeys("timeout_seconds"), diag.CaseKeyUnused, `1 case has the key "timeout_seconds", which evalctl ignores`},
		{withKeys("n", "name", "description", "solution_patch"), "", ""},

		{map[string]string{SuiteFile: `{"ignore": ["__pycache__/"]}`}, diag.GlobTopLevel, `write "**/__pycache__"`},
		{map[string]string{SuiteFile: `{"ignore": [".git", "./build", "*.pyc", "a/b", "out", "**/out"]}`}, "", ""},
	} {
		s, err := checkSuite(t, c.files)
		wantProblem(t, err, "")
		got := s.Warnings()
		if c.code == "" && len(got) == 0 {
			continue
		}
		if len(got) != 1 || got[0].Code != c.code || !strings.Contains(got[0].Message, c.want) {
			t.Errorf("%q: got %v, want %s %q", c.files, got, c.code, c.want)
		}
	}
}

func TestEverySettingOfTheSuiteIsWarnedOfInACase(t *testing.T) {
	for _, name := range append(names(runnerKeys()), "runner", "runners", "scorers", "ignore", "setup", "environment") {
		if adviceOnKey(name) == "" {
			t.Errorf("no advice on %q", name)
		}
	}
}
