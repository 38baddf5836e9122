package spool

import "github.com/fsnotify/fsnotify"

// newEvents returns nil when the user's inotify instances are used up.
func newEvents() *fsnotify.Watcher {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil
	}
	return events
}
