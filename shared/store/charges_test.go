package store_test

import (
	"math"
	"testing"
	"time"

	"github.com/freshet-data/freshet/shared/store"
)

func TestWhatAGiBOfCopiesCosts(t *testing.T) {
	const week = 7 * 24 * time.Hour
	readTwice := store.Use{Written: 1 << 30, Read: 2 << 30}
	for terms, want := range map[store.Terms]float64{
		{}:                                    0,
		{SoftDelete: week}:                    0.02 * 7 / 30,
		{MultiRegion: true}:                   0.02 + 2*0.02,
		{MultiRegion: true, SoftDelete: week}: 0.02 + 2*0.02 + 0.026*7/30,
	} {
		if got := terms.Price(readTwice); math.Abs(got-want) > 1e-9 {
			t.Errorf("%+v: got $%f, want $%f", terms, got, want)
		}
	}
}
