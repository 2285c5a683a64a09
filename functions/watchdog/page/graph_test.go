package page

import (
	"fmt"
	"image"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/freshet-data/freshet/functions/watchdog"
)

func TestBoxesNeverOverlapAndNamesFit(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var nodes []node
		add := func(layer watchdog.Layer, inputs ...int) {
			name := fmt.Sprint(strings.Repeat("n", random.IntN(50)), len(nodes))
			nodes = append(nodes, node{ID: watchdog.ID{Layer: layer, Name: name}, inputs: inputs})
		}
		for i := range 1 + random.IntN(15) {
			add(watchdog.Landing)
			add(watchdog.Source, 3*i)
			add(watchdog.Lake, 3*i)
		}
		for range random.IntN(20) {
			add(declaration)
			add(watchdog.Mart, random.IntN(len(nodes)), len(nodes)-1)
		}
		for _, d := range []drawing{drawWide(nodes), drawNarrow(nodes)} {
			edges := 0
			var boxes []image.Rectangle
			for _, n := range d.Nodes {
				box := image.Rect(n.X, n.Y, n.X+n.Width, n.Y+boxHeight)
				if !box.In(image.Rect(0, 0, d.Width, d.Height)) || utf8.RuneCountInString(n.Label)*characterWidth > n.Width-2*boxPadding {
					t.Fatalf("seed %d: %+v does not fit", seed, n)
				}
				for _, other := range boxes {
					if box.Overlaps(other) {
						t.Fatalf("seed %d: %v overlaps %v", seed, box, other)
					}
				}
				boxes, edges = append(boxes, box), edges+len(n.inputs)
			}
			if len(d.Edges) != edges {
				t.Fatalf("seed %d: %d edges for %d inputs", seed, len(d.Edges), edges)
			}
		}
	}
}
