package spec

import (
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// key is one key that an object may have. The parser's refusal of unknown keys and the published
// schemas both come from these lists.
type key struct {
	name  string
	shape shape
	about string
}

// shape makes the schema of a value. It is a function so that parsing pays nothing for it.
type shape func() *jsonschema.Schema

func suiteKeys() []key {
	return []key{
		{"name", aString, "a plain name; by default the directory's"},
		{"description", aString, "for people"},
		{"$schema", aString, "for editors"},
		{"cases", aString, "the cases file (cases.jsonl)"},
		{"runner", aRunner, "the command under test"},
		{"runners", namedRunners, "variants of runner, picked with --runner NAME"},
		{"scorers", scorerList, "command scorers, and options of the built-in ones"},
		{"ignore", someTexts, "globs left out of diffs with all that is under them (.git)"},
	}
}

func commandKeys() []key {
	return []key{
		{"argv", textList, "the program and its arguments"},
		{"command", aString, "a line for sh -c; needs shell"},
		{"shell", aFlag, "true, with command"},
		{"timeout_seconds", aNumber, "300 for a runner, 30 for a scorer; fractions allowed"},
		{"max_output_bytes", anInteger, "the cap on each of output, stdout and stderr (5 MiB)"},
	}
}

func runnerKeys() []key {
	return append(commandKeys(),
		key{"cwd", aString, "the working directory (the workspace)"},
		key{"stdin", oneOf("task", "none"), "task feeds the task text"},
		key{"ok_exit_codes", integerList, "exits that are not an error (0)"},
		key{"env", textMap, "literal variables; stored with the run, so never secrets"},
		key{"env_allowlist", someTexts, "variables passed from the executing process (PATH, HOME, LANG, TMPDIR)"},
		key{"env_required", someTexts, "passed too; the run does not start without them"},
		key{"redact_env_values", someTexts, "variables whose values are never stored"},
		key{"redact_patterns", someTexts, "RE2 patterns whose matches are never stored"},
	)
}

func scorerKeys(name string) []key {
	keys := []key{
		{"name", oneOf(ScorerNames()...), "which scorer"},
		{"required", aFlag, "false makes it advisory: recorded, and never deciding"},
	}
	if name == Exact || name == "" {
		keys = append(keys, key{"trim", aFlag, "exact only: ignore outer white space"})
	}
	if name == Command || name == "" {
		keys = append(append(keys, commandKeys()...),
			key{"id", aString, "command only: a plain name"},
			key{"verdict", oneOf(VerdictJSON, VerdictExitCode), "command only: how it answers (json)"})
	}
	return keys
}

func caseKeys() []key {
	return []key{
		{"id", aText, "up to 200 bytes; by default derived from the content"},
		{"task", aText, "the instruction"},
		{"workspace", aTree, "the tree that the runner starts in"},
		{"hidden", aTree, "a tree laid over the workspace for the command scorers"},
		{"solution", aTree, "the reference tree, for @oracle"},
		{"solution_output", aText, "the reference output, for @oracle"},
		{"diff", aString, "a file handed over as EVALCTL_DIFF_FILE"},
		{"expect", expectations, "what the scorers check"},
		{"tags", someTexts, "for --tag, and results by tag"},
		{"group", aText, "related cases, for clustered errors"},
	}
}

func expectKeys() []key {
	return []key{
		{"exact", aText, "the output equals it"},
		{"text_contains", someTexts, "the output holds each"},
		{"text_not_contains", someTexts, "the output holds none"},
		{"text_regex", someTexts, "each RE2 pattern matches; ^ and $ match at lines"},
		{"json_schema", typed("object", "boolean"), "the output is JSON that this schema accepts"},
		{"numeric_threshold", aThreshold, "a number in the output meets the bounds"},
		{"files_exist", someTexts, "each path exists in the workspace"},
		{"exit_code", anInteger, "the runner exited so"},
		{"files_changed", someTexts, "each glob matches a change"},
		{"files_forbidden", someTexts, "no glob matches a change"},
	}
}

func thresholdKeys() []key {
	return []key{{"path", aText, "dotted; by default the whole output"}, {"gte", aNumber, "at least"}, {"lte", aNumber, "at most"}}
}

func names(keys []key) []string {
	list := make([]string, len(keys))
	for i, k := range keys {
		list[i] = k.name
	}
	return list
}

// These two are asked for with every case.
var (
	caseKeyNames   = sync.OnceValue(func() []string { return names(caseKeys()) })
	expectKeyNames = sync.OnceValue(func() []string { return names(expectKeys()) })
)
