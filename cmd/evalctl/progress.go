package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"evalctl/cmd/internal/cmdline"
	"evalctl/jobs"
)

const (
	// A run that is over in a moment shows no bar, and does not wait for one to be drawn.
	barDelay = 100 * time.Millisecond
	// In a pipe, the pause between lines doubles from the first to the last.
	firstLine, lastLine = 2 * time.Second, time.Minute
)

// progress shows on stderr how far a run has come: as a bar on a terminal, and as an occasional
// line elsewhere.
type progress struct {
	stop    chan struct{}
	stopped chan struct{}

	mu           sync.Mutex
	first, last  jobs.Progress
	firstAt      time.Time
	lastFinishAt time.Time
}

func newProgress() *progress {
	p := &progress{stop: make(chan struct{}), stopped: make(chan struct{})}
	show := p.printLines
	if cmdline.IsTerminal(os.Stderr) {
		show = p.drawBar
	}
	go func() {
		defer close(p.stopped)
		show()
	}()
	return p
}

func (p *progress) update(now jobs.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// What arrives at once is history, or the start of another run, and says nothing of the pace.
	if now.Done <= p.last.Done || now.Total != p.last.Total || time.Since(p.firstAt) < 20*time.Millisecond {
		p.first, p.firstAt = now, time.Now()
	}
	p.last, p.lastFinishAt = now, time.Now()
}

func (p *progress) close() {
	close(p.stop)
	select {
	case <-p.stopped:
	case <-time.After(time.Second): // Nobody reads stderr, which must not hold back the answer.
	}
}

func (p *progress) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-p.stop:
		return false
	}
}

// read returns the progress, and the same in words.
func (p *progress) read() (jobs.Progress, string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.last
	text := fmt.Sprintf("%d/%d done: %d pass, %d fail, %d error", now.Done, now.Total, now.Counts.Pass, now.Counts.Fail, now.Counts.Error)
	if seen := now.Done - p.first.Done; seen > 0 && now.Done < now.Total {
		left := p.lastFinishAt.Sub(p.firstAt)/time.Duration(seen)*time.Duration(now.Total-now.Done) - time.Since(p.lastFinishAt)
		text += fmt.Sprintf("; about %v left", max(time.Second, left.Round(time.Second)))
	}
	return now, text
}

func (p *progress) printLines() {
	for pause := firstLine; p.sleep(pause); pause = min(2*pause, lastLine) {
		if now, text := p.read(); now.Total > 0 {
			fmt.Fprintln(os.Stderr, text)
		}
	}
}

func (p *progress) drawBar() {
	for now := (jobs.Progress{}); now.Total == 0; now, _ = p.read() {
		if !p.sleep(barDelay) {
			return
		}
	}
	bars := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(30))
	bar := bars.AddBar(0, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string {
		_, text := p.read()
		return text
	})))
	for going := true; going; going = p.sleep(barDelay) {
		now, _ := p.read()
		bar.SetTotal(int64(now.Total), false)
		bar.SetCurrent(int64(now.Done))
	}
	bar.Abort(true)
	bars.Wait()
}
