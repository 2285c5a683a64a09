package typed

// memoBytes is the memory that the memos of a file share.
const memoBytes = 16 << 20

// memo keeps what the copy has for each entry of a dictionary, from the first time that a row needs it.
type memo struct {
	of *Values
	// spans says where each entry is in text. It is empty if the values are no dictionary, or too many.
	spans []span
	text  []byte
	limit int
}

type span struct{ start, end uint32 }

// follow starts over unless the vector has the same dictionary as the last.
func (m *memo) follow(v *Vector, limit int) {
	if v.IsDictionary && v.Values == m.of {
		return
	}
	m.of, m.spans, m.text, m.limit = nil, m.spans[:0], m.text[:0], limit/2
	if v.IsDictionary && 8*v.Values.Count() <= m.limit {
		m.of, m.spans = v.Values, append(m.spans, make([]span, v.Values.Count())...)
	}
}

func (m *memo) at(place int32) []byte {
	if int(place) >= len(m.spans) || m.spans[place].end == 0 {
		return nil
	}
	return m.text[m.spans[place].start:m.spans[place].end]
}

func (m *memo) remember(place int32, canonical []byte) {
	if int(place) < len(m.spans) && len(canonical) > 0 && len(m.text)+len(canonical) <= m.limit {
		m.spans[place] = span{uint32(len(m.text)), uint32(len(m.text) + len(canonical))}
		m.text = append(m.text, canonical...)
	}
}
