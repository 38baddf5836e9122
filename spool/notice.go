package spool

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

type rejection struct{ name, why string }

// notice brings the index in line with whatever is at path, in ready/ or a watched queue. It
// returns the file if that is one to offer. The caller holds w.mu.
func (w *Watcher) notice(path string) fs.FileInfo {
	info, err := os.Lstat(path)
	if err == nil && unchanged(w.skipped[path], info) {
		return nil
	}
	delete(w.skipped, path)
	if err != nil {
		w.forget(path)
		return nil
	}
	dir, k := filepath.Dir(path), keyOf(info.Name())
	if dir == w.spool.dir(Ready, "") {
		if !info.IsDir() {
			w.reject(path, info, "it was directly in ready/, and jobs belong in ready/QUEUE/")
		}
		return nil
	}
	if why := whyNotAJob(k, filepath.Base(dir), info); why != "" {
		w.reject(path, info, why)
		return nil
	}
	if w.index.items[path] == nil {
		w.index.put(&item{Key: k, path: path, wake: k.NotBefore}, time.Now())
		w.signal()
	}
	return info
}

// whyNotAJob tells why a file in a queue cannot be a job, or returns "".
func whyNotAJob(k Key, queue string, info fs.FileInfo) string {
	switch {
	case info.IsDir():
		return "it is a directory, not a job file"
	case info.Mode()&fs.ModeSymlink != 0:
		return "it is a symbolic link, not a job file"
	case !info.Mode().IsRegular():
		return "it is a FIFO, socket or device, not a job file"
	case info.Size() > maxPayload:
		return fmt.Sprintf("it holds %d bytes, and a job file holds at most 1 MiB", info.Size())
	case !k.foreign() && k.Queue != queue:
		return fmt.Sprintf("it was in queue %q but is a job of queue %q", queue, k.Queue)
	}
	return ""
}

func (w *Watcher) forget(path string) {
	if w.index.drop(path) {
		w.signal()
	}
}

// reject moves junk to dead/. Junk that cannot be moved is reported once and then passed over.
func (w *Watcher) reject(path string, info fs.FileInfo, why string) {
	w.forget(path)
	_, err := w.spool.moveToDead(path, []byte(why))
	if absent(err) && !exists(path) {
		return // another worker came first
	}
	if err != nil {
		w.skipped[path] = info
		why = fmt.Sprintf("%s; remove it by hand: %v", why, err)
	}
	w.rejects = append(w.rejects, rejection{info.Name(), why})
}
