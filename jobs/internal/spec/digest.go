package spec

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"sync"

	"evalctl/artifacts"
)

// InputDigest covers the question that the runner is asked: the task, the workspace, the diff and
// the case's own keys.
func (s *Snapshot) InputDigest(c *Case) (string, error) {
	own := map[string]json.RawMessage{}
	for key, value := range c.object.fields {
		if !s.grammar.cases.has(key) && !isKeptFromRunner(key) {
			own[key] = value
		}
	}
	return s.digests.over(c.inputRefs(), c.Task, c.object.fields["workspace"], own)
}

// ExpectDigest covers what the case expects: expect and the hidden files.
func (s *Snapshot) ExpectDigest(c *Case) (string, error) {
	return s.digests.over(c.Hidden.Dirs(), c.object.fields["expect"], c.object.fields["hidden"])
}

// SolutionDigest covers what [Oracle] answers.
func (s *Snapshot) SolutionDigest(c *Case) (string, error) {
	return s.digests.over(c.Solution.Dirs(), c.object.fields["solution"], c.SolutionOutput)
}

// RunnerDigest covers the content of runner/, and is empty if the suite has none.
func (s *Snapshot) RunnerDigest() (string, error) { return s.runnerDigest() }

func (s *Snapshot) hashRunnerDir() (string, error) {
	if !slices.Contains(s.Dirs, RunnerDir) {
		return "", nil
	}
	tree, err := artifacts.DigestTree(s.path(RunnerDir))
	return tree.Content, err
}

// ScorerDigest covers all that the suite contributes to a scorer's verdict on c.
func (s *Snapshot) ScorerDigest(scorer Scorer, c *Case) (string, error) {
	scorer.Required = false // it weighs the verdict, and does not alter it
	values := []any{scorer}
	if scorer.Name == Command {
		fields := map[string]json.RawMessage{}
		for key, value := range c.object.fields {
			if key != "tags" && key != "group" {
				fields[key] = value
			}
		}
		return s.digests.over(slices.Concat(c.Hidden.Dirs(), s.Dirs), scorer, fields, s.commandsBefore(scorer))
	}
	for _, key := range scorer.Keys {
		values = append(values, c.Expect.fields[key])
	}
	if scorer.Name == WorkspaceDiff {
		for _, g := range s.Ignore {
			values = append(values, g.String())
		}
	}
	return Fingerprint(values...), nil
}

// commandsBefore lists the command scorers whose files, such as a build, the scorer will find.
func (s *Snapshot) commandsBefore(scorer Scorer) (before []Scorer) {
	for _, other := range s.Scorers {
		if other.ID == scorer.ID {
			break
		}
		if other.Name == Command {
			other.Required = false
			before = append(before, other)
		}
	}
	return before
}

// digests hashes a snapshot's fixtures, each once.
type digests struct {
	dir   string
	mu    sync.Mutex
	known map[string]string
}

func newDigests(dir string) *digests { return &digests{dir: dir, known: map[string]string{}} }

// over fingerprints the values together with the content of the named fixtures.
func (d *digests) over(names []string, values ...any) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range names {
		if d.known[name] == "" {
			tree, err := artifacts.DigestTree(filepath.Join(d.dir, name))
			if err != nil {
				return "", err
			}
			d.known[name] = tree.Full
		}
		values = append(values, d.known[name])
	}
	return Fingerprint(values...), nil
}
