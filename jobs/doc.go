// Package jobs executes suites: now, or later by way of a queue. It is not a sandbox. Runners and
// command scorers have the privileges of the executing process, so whatever executes or queues
// them needs the invoker's [Consent].
//
// # Protocol
//
// Data flows one way: suite, snapshot, job file, claim, trial, artifact, report.
//
//   - [Store.Run] and [Queue.Enqueue] check a suite and copy it into a new run directory. From then
//     on the run needs nothing of the original.
//   - Enqueue also drops a job file into the spool. The file holds the consent, the digest of what
//     was agreed to, and the identity of the spool. Once Enqueue returns, both survive a power cut.
//   - [Store.Work] claims jobs, refuses those whose consent does not hold, and gives each free slot
//     the next trial of the best job. Run and [Run.Resume] use the same slots for a single run.
//   - A trial is published whole and once. A harness error, such as a shutdown or a full
//     disk, leaves it to be done again and never becomes a verdict.
//   - Locks, not time limits, tell whether an executor lives. The job of a dead worker goes back to
//     its queue, and continues at its first unfinished trial.
//
// A [Queue] is the spool, from [Store.Queue], or a fleet, from the package fleet. Its methods and
// those of its [Job] follow the same rules for both. [Gates] judge the report.
//
// Errors carry the codes of [evalctl/artifacts/diag], and may be several joined.
package jobs
