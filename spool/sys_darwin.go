package spool

import "github.com/fsnotify/fsnotify"

// newEvents returns nil, for polling: kqueue needs a descriptor for every file in a watched
// directory, so a long queue would leave none for the work.
func newEvents() *fsnotify.Watcher { return nil }
