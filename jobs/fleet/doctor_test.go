package fleet

import (
	"testing"

	"evalctl/jobs/internal/queue"
)

func TestDoctorWarnsOfOldServerVersions(t *testing.T) {
	t.Parallel()
	wantWarning := map[string]bool{
		"2.9.10":           true,
		"2.10.7":           true,
		"2.10.27":          false,
		"2.14.8":           false,
		"2.15.0-preview.1": false,
	}
	for version, want := range wantWarning {
		var found queue.Findings
		checkServerVersion(version, &found)
		if got := !found.Empty(); got != want {
			t.Errorf("%s: warned is %v, want %v", version, got, want)
		}
	}
}
