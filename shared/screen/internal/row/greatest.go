package row

import "bytes"

// keptEventTimes is how many of a file's greatest event times its summary holds. With more than
// one, a mistyped time far ahead does not hide whether the others advance.
const keptEventTimes = 4

// greatest holds the greatest distinct texts that it has seen, greatest first.
type greatest [keptEventTimes][]byte

func (g *greatest) add(text []byte) {
	for i, kept := range g {
		switch bytes.Compare(text, kept) {
		case 0:
			return
		case 1:
			spare := g[len(g)-1]
			copy(g[i+1:], g[i:])
			g[i] = append(spare[:0], text...)
			return
		}
	}
}
