package spool

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	maxID    = 128
	maxQueue = 64
	maxName  = 255 // NAME_MAX
)

// Key identifies a job and gives it its place in line. A foreign file, one that is not named
// like a job, has its file name as ID and nothing else.
type Key struct {
	Queue, ID          string
	Priority           int
	Created, NotBefore time.Time
}

// Before reports whether k is served before o: higher priority first, then older, then by id.
func (k Key) Before(o Key) bool { return k.compare(o) < 0 }

func (k Key) compare(o Key) int {
	return cmp.Or(
		cmp.Compare(o.Priority, k.Priority),
		// Round drops the monotonic reading, which a name cannot hold.
		k.Created.Round(0).Compare(o.Created),
		strings.Compare(k.ID, o.ID),
		strings.Compare(k.Queue, o.Queue),
	)
}

func (k Key) foreign() bool { return k.Queue == "" }

// dueSince is the time from which the job may be served.
func (k Key) dueSince() time.Time {
	if k.NotBefore.After(k.Created) {
		return k.NotBefore
	}
	return k.Created
}

// name is the job's file name. Two calendar times would not fit beside the longest id and queue.
func (k Key) name() string {
	name := fmt.Sprintf("%s+%s+p%d+%s", k.ID, k.Queue, k.Priority, formatTime(k.Created))
	if !k.NotBefore.IsZero() {
		name += "+" + formatTime(k.NotBefore)
	}
	return name + ".json"
}

// keyOf is the inverse of name.
func keyOf(name string) Key {
	parts := strings.Split(strings.TrimSuffix(name, ".json"), "+")
	if len(parts) < 4 {
		return Key{ID: name}
	}
	k := Key{ID: parts[0], Queue: parts[1], Created: parseTime(parts[3])}
	k.Priority, _ = strconv.Atoi(strings.TrimPrefix(parts[2], "p"))
	if len(parts) > 4 {
		k.NotBefore = parseTime(parts[4])
	}
	// Spelling the name again catches every malformed part at once.
	if k.name() != name || k.checkParts() != nil {
		return Key{ID: name}
	}
	return k
}

func formatTime(t time.Time) string { return fmt.Sprintf("%d.%09d", t.Unix(), t.Nanosecond()) }

func parseTime(s string) time.Time {
	whole, fraction, _ := strings.Cut(s, ".")
	sec, _ := strconv.ParseInt(whole, 10, 64)
	nsec, _ := strconv.ParseInt(fraction, 10, 64)
	return time.Unix(sec, nsec).UTC()
}

func (k Key) check() error {
	if err := k.checkParts(); err != nil {
		return err
	}
	if len(k.name()) > maxName {
		return fmt.Errorf("job %q needs a file name of over %d bytes: shorten its id or queue", k.ID, maxName)
	}
	return nil
}

func (k Key) checkParts() error {
	return cmp.Or(checkPart("job id", k.ID, maxID), checkPart("queue", k.Queue, maxQueue))
}

func checkPart(what, s string, limit int) error {
	if s == "" || len(s) > limit || s[0] == '.' || strings.ContainsAny(s, "+/\x00") {
		return fmt.Errorf(`bad %s %q: use 1 to %d bytes, with no "+", "/" or leading "."`, what, s, limit)
	}
	return nil
}
