package main

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress returns a bar that shows only at a terminal. A total of -1 makes it a spinner.
func (a *app) progress(total int64, title string, options ...progressbar.Option) *progressbar.ProgressBar {
	if !a.stderr.isTerminal() || a.verbose || total == 0 {
		return progressbar.DefaultSilent(max(total, 1))
	}
	return progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription(title), progressbar.OptionClearOnFinish(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSpinnerType(14))...)
}

// pulse shows how long a command has run, whenever it has left the terminal still for a while. A nil *pulse does nothing.
type pulse struct {
	terminal io.Writer
	title    string
	started  time.Time

	mutex     sync.Mutex
	lastWrite time.Time
	// isHidden is set while the cursor is in a line of someone else's, or the command is not at work.
	isHidden, isDrawn bool
}

const (
	stillness = 2 * time.Second
	eraseLine = "\r\x1b[K"
)

// startPulse returns the function that ends it.
func (a *app) startPulse(title string) (stop func()) {
	if !a.stderr.isTerminal() {
		return func() {}
	}
	p, done := &pulse{terminal: a.stderr.to, title: title, started: time.Now(), lastWrite: time.Now()}, make(chan struct{})
	if a.stderr.pulse = p; a.stdout.isTerminal() {
		a.stdout.pulse = p
	}
	go func() {
		for ticks := time.Tick(stillness / 10); ; {
			select {
			case <-done:
				return
			case <-ticks:
				p.draw()
			}
		}
	}()
	return func() {
		close(done)
		p.hide(true)
	}
}

func (p *pulse) draw() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.isHidden && time.Since(p.lastWrite) >= stillness {
		fmt.Fprintf(p.terminal, "%s%s: working, %s", eraseLine, p.title, time.Since(p.started).Truncate(time.Second))
		p.isDrawn = true
	}
}

// makeWayFor erases the pulse, and keeps it away until the returned function is called.
func (p *pulse) makeWayFor(data []byte) (written func()) {
	if p == nil || len(data) == 0 {
		return func() {}
	}
	isBar := bytes.HasPrefix(data, []byte("\r"))
	p.hide(true)
	return func() { p.hide(!isBar && !bytes.HasSuffix(data, []byte("\n"))) }
}

func (p *pulse) hide(hidden bool) {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.isDrawn {
		fmt.Fprint(p.terminal, eraseLine)
	}
	p.isHidden, p.isDrawn, p.lastWrite = hidden, false, time.Now()
}
