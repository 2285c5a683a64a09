package main

func (d *demo) martStory() {
	d.say("Every merge that changed rows also rebuilt and checked a mart, from marts/city_summary.sql.")
	d.run(exitOK, "query", "SELECT * FROM mart.city_summary ORDER BY city")
}
