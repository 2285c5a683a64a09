package reject

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// Some faults do not matter in some rows: a delete needs only its key and its rank, and a row that
// `where` keeps out needs no key. Only BigQuery can tell such a row. So the row goes into the copy as
// a doubt, with its error record inside, and Merge settles it with Amend before the copy is merged.

// Excuse is the case in which a fault does not matter.
type Excuse string

// The excuses. Most faults have none.
const (
	IfDeleted  Excuse = "deleted"
	IfFiltered Excuse = "filtered"
)

const (
	excuseColumn    = "_source_excuse"
	rejectionColumn = "_source_rejection"
)

// DoubtColumns are what a doubt has besides the columns of a row. They come after those, and before its line.
var DoubtColumns = schema.Schema{{Name: excuseColumn, Type: schema.String}, {Name: rejectionColumn, Type: schema.String}}

// AppendDoubt appends those fields to a row, each with a comma after it.
func AppendDoubt(row []byte, excuse Excuse, r Rejection) ([]byte, error) {
	encoded, err := json.Marshal(r)
	row = append(jsonscan.AppendString(append(row, `"`+excuseColumn+`":`...), []byte(excuse)), ',')
	return append(jsonscan.AppendString(append(row, `"`+rejectionColumn+`":`...), encoded), ','), err
}

// CutDoubt returns a line of a copy without those fields, and the rejection that they held. That is nil if the row is no doubt.
func CutDoubt(row []byte) (settled []byte, r *Rejection, err error) {
	if !bytes.Contains(row, []byte(rejectionColumn)) {
		return row, nil, nil
	}
	c, start := jsonscan.Cursor{Data: row}, 0
	c.Peek()
	for more := c.Enter('}'); more; more = c.More('}') {
		switch at := c.At; string(c.Key()) {
		case excuseColumn:
			start = at
		case rejectionColumn:
			err = json.Unmarshal(c.Text().Text, &r)
			return slices.Concat(row[:start], row[c.At+1:]), r, err
		}
		c.Skip()
	}
	return row, nil, c.Err
}
