package typed

import "encoding/binary"

// Kind is what the values of a field are. Numbers are little-endian.
type Kind int

// The kinds.
const (
	// Nested fields have no vector.
	Nested Kind = iota
	// Opaque values are known only to their reader.
	Opaque
	Bool
	// Integer and Days have 4 or 8 bytes.
	Integer
	Double
	Text
	Days
	// The instants count from 1970 in UTC, and the local times from 1970 on any clock.
	Millis
	Micros
	Nanos
	LocalMillis
	LocalMicros
	LocalNanos
)

// Vector is one field in a batch of rows.
type Vector struct {
	Values *Values
	// Rows has the place of each row's value among those, or -1 for NULL.
	Rows []int32
	// IsDictionary says that the values repeat, and stay the same for as long as their address does.
	IsDictionary bool
}

// Values lie back to back.
type Values struct {
	Data []byte
	// Offsets bound values of varying size, and Width gives the size of others. With neither, each is one bit.
	Offsets []uint32
	Width   int
}

// Count is their number. That of bits is rounded up.
func (v *Values) Count() int {
	switch {
	case v.Offsets != nil:
		return len(v.Offsets) - 1
	case v.Width > 0:
		return len(v.Data) / v.Width
	}
	return 8 * len(v.Data)
}

var bitValues = [2][]byte{{0}, {1}}

// At returns one value.
func (v *Values) At(i int) []byte {
	switch {
	case v.Offsets != nil:
		return v.Data[v.Offsets[i]:v.Offsets[i+1]]
	case v.Width > 0:
		return v.Data[i*v.Width : (i+1)*v.Width]
	}
	return bitValues[v.Data[i/8]>>(i%8)&1]
}

// Signed reads an integer of 4 or 8 bytes.
func Signed(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value)))
	}
	return int64(binary.LittleEndian.Uint64(value))
}
