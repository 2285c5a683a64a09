package schema

// This file has the columns that a change feed adds to its rows.

// Operation is what a row of a change feed does.
type Operation string

// The operations.
const (
	Insert Operation = "insert"
	Update Operation = "update"
	Delete Operation = "delete"
	// Move is an update that gives a row another key. The old key has a Delete at the same position.
	Move Operation = "move"
	// Truncate has no key. Each key that it has removed gets a row of its own, whose operation is 'truncated'.
	Truncate Operation = "truncate"
)

// Removes reports whether a row with the operation has no values to keep.
func (o Operation) Removes() bool { return o == Delete || o == Truncate }

// The names of those columns.
const (
	OperationColumn = "_source_operation"
	PositionColumn  = "_source_position"
	ChangedAtColumn = "_source_changed_at"
	StatedColumn    = "_source_stated"
	UnstatedColumn  = "_source_unstated"
)

// FromEnvelope are the columns that an envelope fills.
var FromEnvelope = Schema{
	{Name: OperationColumn, Type: String, Description: "What the database did: insert, update, move (to another key), delete or truncate"},
	{Name: PositionColumn, Type: String, Description: "Place in the database's log, written so that it sorts as text"},
	{Name: ChangedAtColumn, Type: Timestamp, Description: "When the database made the change", OftenAbsent: true},
}

// Stated and Unstated list names of columns in lower case, with commas between them, which no name can have.
var (
	Stated   = Field{Name: StatedColumn, Type: String, Description: "Columns that this version states, or NULL if it states all"}
	Unstated = Field{Name: UnstatedColumn, Type: String, Description: "Columns that are NULL because no version has stated them"}
)
