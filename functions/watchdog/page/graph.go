package page

import (
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/mart"
)

// declaration stands in the graph like a layer, though it has no state.
const declaration watchdog.Layer = "declaration"

// node is a box in the graph.
type node struct {
	watchdog.ID
	State watchdog.State
	// Label is as much of the name as fits.
	Label       string
	X, Y, Width int

	inputs []int
}

type edge struct {
	Path string
	// Stalled says that no new data passes.
	Stalled bool
}

type drawing struct {
	Width, Height int
	Nodes         []node
	Edges         []edge
}

// graphOf lists the boxes, each after its inputs.
func graphOf(cfg *config.Config, report watchdog.Report) []node {
	var nodes []node
	index := map[watchdog.ID]int{}
	add := func(n node, inputs []watchdog.ID) {
		for _, input := range inputs {
			n.inputs = append(n.inputs, index[input])
		}
		index[n.ID], nodes = len(nodes), append(nodes, n)
	}
	marts := mart.NewGraph(cfg)
	declare := func(name string) watchdog.ID {
		id := watchdog.ID{Layer: declaration, Name: name}
		if _, drawn := index[id]; !drawn {
			add(node{ID: id}, nil)
		}
		return id
	}
	for _, row := range report.Layers {
		inputs := slices.Clone(row.Inputs)
		if row.Layer == watchdog.Mart {
			for _, name := range marts.Node(row.Name).Inputs {
				if marts.Node(name).Kind == mart.DeclarationNode {
					inputs = append(inputs, declare(name))
				}
			}
		}
		add(node{ID: row.ID, State: row.State}, inputs)
	}
	for _, n := range marts.Nodes {
		if n.Kind == mart.DeclarationNode {
			declare(n.Name)
		}
	}
	return nodes
}

// Sizes in CSS pixels.
const (
	boxHeight   = 48
	rowGap      = 14
	rowPitch    = boxHeight + rowGap
	wideBox     = 200
	columnGap   = 56
	narrowWidth = 340
	laneWidth   = 10
	// A name is set in a monospaced face, whose characters are this wide at most.
	characterWidth = 8
	boxPadding     = 12
)

func (n *node) place(x, y, width int) {
	n.X, n.Y, n.Width, n.Label = x, y, width, n.Name
	if fits := (width - 2*boxPadding) / characterWidth; len(n.Name) > fits { // Names are ASCII.
		n.Label = n.Name[:fits/2] + "…" + n.Name[len(n.Name)-(fits-1)/2:]
	}
}

// Right is where the box's text ends.
func (n node) Right() int { return n.Width - boxPadding }

func (d *drawing) connect(from node, format string, args ...any) {
	d.Edges = append(d.Edges, edge{fmt.Sprintf(format, args...), from.State == watchdog.Stale || from.State == watchdog.StaleUpstream})
}

// drawWide puts each box one column after its last input, in the first free row from that of its first.
func drawWide(nodes []node) drawing {
	d := drawing{Nodes: slices.Clone(nodes)}
	type cell struct{ column, row int }
	cells, taken, rows := make([]cell, len(nodes)), map[cell]bool{}, 0
	for i, n := range nodes {
		at := cell{row: rows}
		if n.Layer != watchdog.Landing {
			at.column = 1
		}
		for _, input := range n.inputs {
			at = cell{max(at.column, cells[input].column+1), min(at.row, cells[input].row)}
		}
		for taken[at] {
			at.row++
		}
		cells[i], taken[at] = at, true
		if at.column <= 1 {
			rows = max(rows, at.row+1)
		}
		box := &d.Nodes[i]
		box.place(2+at.column*(wideBox+columnGap), rowGap+at.row*rowPitch, wideBox)
		d.Width, d.Height = max(d.Width, box.X+wideBox+2), max(d.Height, box.Y+rowPitch)
	}
	curve := func(x, y, toY int) string {
		return fmt.Sprintf("C%d %d %d %d %d %d", x+columnGap/2, y, x+columnGap/2, toY, x+columnGap, toY)
	}
	for _, to := range d.Nodes {
		for _, input := range to.inputs {
			from := d.Nodes[input]
			x, y, toY := from.X+wideBox, from.Y+boxHeight/2, to.Y+boxHeight/2
			if x+columnGap == to.X {
				d.connect(from, "M%d %d%s", x, y, curve(x, y, toY))
				continue
			}
			lane := from.Y + boxHeight + rowGap/2 // Between two rows, an edge crosses no box.
			d.connect(from, "M%d %d%sH%d%s", x, y, curve(x, y, lane), to.X-columnGap, curve(to.X-columnGap, lane, toY))
		}
	}
	return d
}

// maxLanes leaves room for the names. Past it, lanes are shared.
const maxLanes = 10

// drawNarrow stacks the boxes, and runs each one's edges down a lane on the left.
func drawNarrow(nodes []node) drawing {
	d := drawing{Nodes: slices.Clone(nodes), Width: narrowWidth, Height: len(nodes)*rowPitch + rowGap}
	lastReader := make([]int, len(nodes))
	for i, n := range nodes {
		for _, input := range n.inputs {
			lastReader[input] = i
		}
	}
	lanes := make([]int, len(nodes))
	var busyUntil []int
	for i := range nodes {
		if lastReader[i] == 0 {
			continue
		}
		lanes[i] = slices.IndexFunc(busyUntil, func(end int) bool { return end <= i })
		if lanes[i] < 0 {
			lanes[i], busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		busyUntil[lanes[i]] = lastReader[i]
	}
	left := (min(len(busyUntil), maxLanes) + 1) * laneWidth
	for i := range d.Nodes {
		to := &d.Nodes[i]
		to.place(left, rowGap+i*rowPitch, narrowWidth-left-2)
		for _, input := range to.inputs {
			from, lane := d.Nodes[input], left-(lanes[input]%maxLanes+1)*laneWidth-laneWidth/2
			d.connect(from, "M%d %dH%dV%dH%d", left, from.Y+boxHeight*3/4, lane, to.Y+boxHeight/3, left)
		}
	}
	return d
}
