package main

func (d *demo) backupStory() {
	d.say("The lake is copied to another region, and the copy is verified.")
	d.run(exitOK, "backup", "lake_copy")

	d.say("Each overwrite leaves old bytes that are billed for two weeks. At a real size, that adds up.")
	d.run(exitOK, "audit", "--forecast", "--size", "100GiB", "--every", "24h", "--time-travel", "7d")
}
