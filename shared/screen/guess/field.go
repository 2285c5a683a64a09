package guess

import (
	"regexp"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// field gathers what the samples hold in one place of their records.
type field struct {
	name string
	tally
	// objects counts the values that are objects, whose members are in the order in which they were first met.
	objects int
	members []*field
	byName  map[string]*field
	// items is nil unless a value has been an array.
	items *field
	// count is that of all the fields in the row.
	count *int

	// mentions counts the objects that have it, even as null.
	mentions int
	presence
}

// presence follows a field from file to file.
type presence struct {
	// isInFile and filledInFile are about the file that is being read. Before it, the field's object had been seen objectsBefore times.
	isInFile                    bool
	filledInFile, objectsBefore int
	// These say that some file with records lacked it, had no value in it, or had one in each record.
	wasLacking, wasBlank, wasFull bool
}

const (
	// maxFields bounds the memory that records with ever new keys can take.
	maxFields = schema.MaxColumns
	// maxMembers is the point at which any object inside a record is taken for a map.
	maxMembers = 500
)

func newRow() *field { return &field{count: new(int)} }

// member returns a field that nothing keeps, once there are too many.
func (f *field) member(name string) *field {
	if known := f.byName[name]; known != nil {
		return known
	}
	added := &field{name: name, count: f.count, presence: presence{wasLacking: f.objectsBefore > 0}}
	if isRow := f.name == ""; *f.count < maxFields && (isRow || len(f.members) < maxMembers) {
		if f.byName == nil {
			f.byName = map[string]*field{}
		}
		f.byName[name], f.members = added, append(f.members, added)
		*f.count++
	}
	return added
}

func (f *field) seeCell(text []byte) {
	f.filledInFile++
	f.addCell(text)
}

func (f *field) seeLiteral(text []byte) {
	f.filledInFile++
	f.addLiteral(text)
}

// read passes over a sound JSON value, and sees all that is in it.
func (f *field) read(c *jsonscan.Cursor) {
	if f.mentions, f.isInFile = f.mentions+1, true; c.Null() {
		return
	}
	switch f.filledInFile++; c.Peek() {
	case '{':
		f.objects++
		for more := c.Enter('}'); more; more = c.More('}') {
			f.member(string(c.Key())).read(c)
		}
	case '[':
		if f.items == nil {
			f.items = &field{name: f.name, count: f.count}
		}
		for more := c.Enter(']'); more; more = c.More(']') {
			f.items.read(c)
		}
	case '"':
		f.addString(c.Scalar().Text)
	default:
		f.addLiteral(c.Scalar().Text)
	}
}

func (f *field) endFile() {
	objects := f.objects - f.objectsBefore
	for _, member := range f.members {
		if objects > 0 {
			member.wasLacking = member.wasLacking || !member.isInFile
			member.wasBlank, member.wasFull = member.wasBlank || member.filledInFile == 0, member.wasFull || member.filledInFile == objects
		}
		member.isInFile, member.filledInFile = false, 0
		member.endFile()
	}
	if f.objectsBefore = f.objects; f.items != nil {
		f.items.endFile()
	}
}

// isOftenAbsent takes the object that has the field.
func (f *field) isOftenAbsent(in *field) bool {
	return f.wasLacking || f.wasBlank && f.wasFull || f.mentions > 0 && 2*f.mentions < in.objects
}

var keyOfMap = regexp.MustCompile(`^\d+$|(\d.*){4}|^[a-z]\d{3}$`)

var address = regexp.MustCompile(`^[^@\s]+@[^@\s]+\.\pL+$`)

// isMap reports whether the object's keys are data: if they look like ids, or if each is rare.
func (f *field) isMap() bool {
	const manyKeys, rareShare = 20, 10
	ids, mentions := 0, 0
	for _, member := range f.members {
		if address.MatchString(member.name) {
			return true
		} else if mentions += member.mentions; keyOfMap.MatchString(member.name) {
			ids++
		}
	}
	keys := len(f.members)
	return keys == maxMembers || 2*ids > keys || keys >= manyKeys && rareShare*mentions < keys*f.objects
}
