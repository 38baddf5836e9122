package score

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"evalctl/artifacts"
	"evalctl/jobs/internal/glob"
	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/workspace"
)

func compileGlobs(t *testing.T, patterns string) (globs []glob.Glob) {
	t.Helper()
	for pattern := range strings.FieldsSeq(patterns) {
		g, err := glob.Compile(pattern)
		if err != nil {
			t.Fatal(err)
		}
		globs = append(globs, g)
	}
	return globs
}

func TestWorkspaceDiff(t *testing.T) {
	var packages []workspace.Path
	for i := range 1000 {
		packages = append(packages, workspace.Path{Name: fmt.Sprintf("lib/%03d", i), Status: workspace.Added})
	}
	added := func(name string) workspace.Path { return workspace.Path{Name: name, Status: workspace.Added} }
	unexplored := workspace.Path{Name: "deep", Status: workspace.Added, Unreadable: true, Unexplored: true}
	locked := workspace.Path{Name: "a", Status: workspace.Modified, Unreadable: true}

	for _, tt := range []struct {
		changed, forbidden string
		last               workspace.Path
		want               artifacts.Status
		lastFinding        string
	}{
		{"src/fix.js", "tests", added("src/fix.js"), artifacts.Pass, ""},
		{"src/fix.js", "", added("src/other.js"), artifacts.Fail, "nothing that matches src/fix.js was changed"},
		{"", "tests", added("tests/a"), artifacts.Fail, `"tests/a" was added, which "tests" forbids`},
		{"lib/999", "lib", added("a"), artifacts.Fail, "and 950 more"},
		{"lib", "tests", unexplored, artifacts.Pass, ""},
		{"deep/fix.js", "", unexplored, artifacts.Error, `matches "deep/fix.js"; if it does not matter, add it to the suite's "ignore"`},
		{"", "*.lock", unexplored, artifacts.Error, `matches "*.lock"; if it does not matter, add it to the suite's "ignore"`},
		{"", "*.lock lib/007", unexplored, artifacts.Fail, `which "lib/007" forbids`},
		{"a", "", locked, artifacts.Error, `add it to the suite's "ignore"`},
		{"", "a", locked, artifacts.Fail, `"a" was modified, which "a" forbids`},
		{"", "tests/*", added("tests/__pycache__/a.pyc"), artifacts.Fail, `add "**/__pycache__" to the suite's "ignore"`},
		{"", "**/node_modules", added("node_modules/a"), artifacts.Fail, `which "**/node_modules" forbids`},
	} {
		expect := spec.Expect{FilesChanged: compileGlobs(t, tt.changed), FilesForbidden: compileGlobs(t, tt.forbidden)}
		all := append(slices.Clone(packages), tt.last)
		filter := NewChangeFilter(expect)
		for _, p := range all {
			filter.Add(p)
		}
		if len(filter.Kept) > maxFindings+2 {
			t.Errorf("%+v: the filter kept %d paths", tt, len(filter.Kept))
		}
		scorer := spec.Scorer{Name: spec.WorkspaceDiff}
		got := BuiltIn(scorer, expect, Evidence{Changes: filter.Kept, MoreForbidden: filter.MoreForbidden})
		if unfiltered := BuiltIn(scorer, expect, Evidence{Changes: all}); !reflect.DeepEqual(got, unfiltered) {
			t.Errorf("%+v: the findings are %v, but %v without the filter", tt, got.Findings, unfiltered.Findings)
		}
		if got.Label != string(tt.want) || !got.OK && !strings.HasSuffix(got.Findings[len(got.Findings)-1].Text, tt.lastFinding) {
			t.Errorf("%+v: got %+v", tt, got)
		}
	}
}
