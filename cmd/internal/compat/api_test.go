//go:build compat

package compat

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestExportedGoNames(t *testing.T) {
	t.Parallel()
	if changes := incompatibleChanges(t, released.src, current.src); changes != "" {
		t.Errorf("incompatible changes to exported Go names:\n%s", changes)
	}
}

func incompatibleChanges(t *testing.T, before, after string) string {
	t.Helper()
	changes, err := run(".", apicheck, before, after)
	check(t, err)
	return changes
}

// TestAPICheckFollowsAliases moves a type to an internal package, and then edits it there.
func TestAPICheckFollowsAliases(t *testing.T) {
	t.Parallel()
	const (
		user = `package user; import "m/api"; func Print(api.Status) {}`
		api  = `package api
			type State string
			const Done State = "done"
			type Status struct { ID string; State State }
			func (Status) Final() bool { return true }
			func Get() *Status { return nil }`
		aliases = `package api
			import "m/internal/queue"
			type ( State = queue.State; Status = queue.RunStatus )
			const Done = queue.Done
			func Get() *Status { return nil }`
		moved = `package queue
			type State string
			const Done State = "done"
			type RunStatus struct { ID string; State State }
			func (RunStatus) Final() bool { return true }
			func Helper() {}`
	)
	before := writeModule(t, map[string]string{"api": api, "user": user})
	for _, tc := range []struct{ name, from, to, want string }{
		{"only moved", "", "", ""},
		{"field added", "ID string;", "ID, Queue string;", ""},
		{"field added that == cannot compare", "ID string;", "ID string; Tags []string;", "comparable"},
		{"field removed", "ID string;", "", "Status.ID: removed"},
		{"field of another type", "ID string;", "ID int;", "Status.ID: changed"},
		{"method removed", "Final()", "final()", "m/api.Status.Final: removed"},
		{"function removed", "func Get()", "func get()", "m/api.Get: removed"},
		{"constant changed", `"done"`, `"over"`, "m/api.Done: value changed"},
		{"alias removed", "State = queue.State;", "", "m/api.State: removed"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			after := writeModule(t, map[string]string{
				"api":            strings.Replace(aliases, tc.from, tc.to, 1),
				"internal/queue": strings.Replace(moved, tc.from, tc.to, 1),
				"user":           user,
			})
			got := incompatibleChanges(t, before, after)
			if !strings.Contains(got, tc.want) || tc.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

// writeModule writes module m, given each package's directory and source.
func writeModule(t *testing.T, packages map[string]string) string {
	t.Helper()
	files := fstest.MapFS{"go.mod": {Data: []byte("module m\ngo 1.26\n")}}
	for dir, source := range packages {
		files[dir+"/source.go"] = &fstest.MapFile{Data: []byte(source)}
	}
	dir := t.TempDir()
	check(t, os.CopyFS(dir, files))
	return dir
}
