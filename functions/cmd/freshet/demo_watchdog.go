package main

import (
	"path/filepath"
	"time"
)

func (d *demo) watchdogStory() {
	start := d.now
	last := weather(start.AddDate(0, 0, 2))
	fetch := func(days int) {
		d.now = start.AddDate(0, 0, days)
		day := d.now.Format(time.DateOnly)
		d.write("data/"+day+".ndjson", last)
		d.run(exitOK, "put", "data/"+day+".ndjson", "raw/weather/dt="+day+"/")
	}

	d.say("The producer skips a day, delivers once more, and freezes: it goes on uploading the same bytes.")
	fetch(2)
	fetch(3)
	fetch(4)

	d.say("Every job still succeeds. The watchdog judges by the data instead, and names the layer that stopped.")
	d.run(exitOK, "backup")
	d.run(exitFailed, "status", "--html", filepath.Join(d.dir, "status.html"))
}
