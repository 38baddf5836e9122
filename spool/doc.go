// Package spool is a queue of opaque payloads in a directory on one machine. It needs no server,
// and its whole state can be read with ls:
//
//	tmp/            Staged: written, not yet offered
//	ready/QUEUE/    Ready: waiting for a worker
//	active/         Active: claimed
//	done/ dead/ canceled/
//	workers/        one locked file for each live worker
//
// The protocol:
//
//   - A job is one file, named ID+QUEUE+pPRIORITY+CREATED[+NOTBEFORE].json with times in Unix
//     seconds. It keeps that name for life, so ordering jobs takes no reading and finding one
//     takes no listing.
//   - Its state is the directory it is in, and every change of state is one rename.
//   - Only the holder of the file's flock renames, replaces or removes it. The lock follows the
//     file through renames and ends with its process, so a lock that can be taken proves the last
//     owner gone. There is no heartbeat and no stored pid.
//   - A producer locks a file under a hidden name, syncs it and renames it into view
//     ([Spool.Stage]). Once it has moved the job to Ready, the job survives a power cut.
//   - A worker locks a job in ready/ ([Watcher.Take]) and only then moves it to Active. So an
//     active job with no owner has lost its worker, and anyone may [Spool.Lock] it and move it on.
//   - Why a job is dead or canceled is written beside it, as NAME.reason, before it arrives.
//   - Moves to Active and Done are not synced. After a power cut a job may be offered again, so
//     its work must be safe to resume.
//   - File events are hints and the directory is the truth. A missed event costs two seconds.
//
// Whoever can write to a spool can give its workers jobs, so one that everyone can write to is
// refused. New files take their access from their directory whatever the umask, which lets the
// users of one group share a spool.
package spool
