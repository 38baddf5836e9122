// Package ticket is the job file: which run to execute, and the consent to do so. The spool and
// the fleet carry the same ticket and admit it by the same rules.
package ticket

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"time"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
)

// FormatVersion is the version of the job files that this package writes.
const FormatVersion = 1

// Ticket is a job file.
type Ticket struct {
	FormatVersion int    `json:"format_version"`
	RunID         string `json:"run_id"`
	Suite         string `json:"suite"`
	artifacts.Schedule
	// RunDigest pins run.json, which holds the runner's command when the invoker gave one.
	RunDigest      string                    `json:"run_digest"`
	Acknowledgment *artifacts.Acknowledgment `json:"acknowledgment"`
}

// NewerError is the refusal of a job that only a newer worker can read.
type NewerError struct{ Version int }

func (e *NewerError) Error() string { return fmt.Sprintf("the job has format version %d", e.Version) }

// User names the person who runs this process.
func User() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return strconv.Itoa(os.Getuid())
}

// Acknowledge records the consent of this process's user, now.
func Acknowledge(via string) artifacts.Acknowledgment {
	host, _ := os.Hostname()
	return artifacts.Acknowledgment{User: User(), Host: cmp.Or(host, "unknown"), Time: time.Now().UTC(), Via: via}
}

// Issue returns the job file for a run that has a schedule, acknowledged for one spool or fleet.
func Issue(run *artifacts.Run, ack artifacts.Acknowledgment, spool string) ([]byte, error) {
	ack.SuiteDigest, ack.Spool = run.Info.Suite.Digest, spool
	data, err := json.MarshalIndent(Ticket{
		FormatVersion: FormatVersion, RunID: run.Info.RunID, Suite: run.Info.Suite.Name,
		Schedule: *run.Info.Schedule, RunDigest: run.Digest, Acknowledgment: &ack,
	}, "", "  ")
	return append(data, '\n'), err
}

// Read parses a job file and refuses one that was not acknowledged for this spool. Nothing of
// the worker's can stand in for that.
func Read(data []byte, spool string) (Ticket, error) {
	var head struct {
		FormatVersion int `json:"format_version"`
	}
	if json.Unmarshal(data, &head) == nil && head.FormatVersion > FormatVersion {
		return Ticket{}, &NewerError{head.FormatVersion}
	}
	var t Ticket
	if err := json.Unmarshal(data, &t); err != nil {
		return t, Foreign(err.Error())
	}
	switch ack := t.Acknowledgment; {
	case t.FormatVersion < 1 || !artifacts.IsPlain(t.RunID):
		return t, Foreign("it lacks format_version or run_id")
	case ack == nil || ack.User == "" || ack.Host == "" || ack.Via == "" || ack.Time.IsZero() || ack.SuiteDigest == "":
		return t, t.unacknowledged("the job carries no acknowledgment")
	case ack.Spool != spool:
		return t, t.unacknowledged("the job was acknowledged for another spool, and copied or moved here")
	}
	return t, nil
}

// Foreign is the refusal of a file that is no job.
func Foreign(why string) *diag.Error {
	return diag.SchemaViolation.Errorf("not a job file: %s", why).Hintf("queue work with: evalctl enqueue")
}

func (t Ticket) unacknowledged(why string) error {
	return diag.Unacknowledged.Errorf("%s", why).
		Hintf("read the run's suite-snapshot and run.json, and if you trust them: evalctl jobs retry %s --acknowledge-unsandboxed-runner", t.RunID)
}

// Admit refuses a run other than the one that was acknowledged. Opening it for execution then
// checks the snapshot's files against the same digest.
func (t Ticket) Admit(run *artifacts.Run) error {
	if t.Acknowledgment.SuiteDigest != run.Info.Suite.Digest || t.RunDigest != run.Digest {
		return diag.SuiteChanged.Errorf("the run.json of %s is not the one that its job acknowledges", t.RunID).
			Hintf("enqueue the suite again, under another run id")
	}
	return nil
}
