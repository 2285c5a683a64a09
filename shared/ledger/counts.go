package ledger

// Counts say what became of the rows of a file or a batch. Read is the sum of the others.
type Counts struct {
	Read     int64 `json:"read"`
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	// Deleted rows met delete_when, and took their key out of the table.
	Deleted int64 `json:"deleted,omitempty"`
	// Superseded rows lost to another version of their key, had no row to delete, or their file was replaced before its turn.
	Superseded int64 `json:"superseded"`
	// Filtered rows did not meet `where`, were a record that holds no row, or were the lines of a footer.
	Filtered int64 `json:"filtered"`
	// Expired rows were older than `keep` when they came.
	Expired int64 `json:"expired,omitempty"`
	// Erased rows came after an order to erase them, or were bad and have lost their error record to one.
	Erased int64 `json:"erased,omitempty"`
	// Rejected counts error records, so a file that was refused whole is one.
	Rejected int64 `json:"rejected"`
	// Unsplit rows are good ones for which nothing says which of the above they are. BigQuery counts by
	// statement, so that is so for a file that shared a MERGE with others.
	Unsplit int64 `json:"unsplit,omitempty"`
}

// Plus adds two counts.
func (c Counts) Plus(other Counts) Counts {
	return Counts{
		c.Read + other.Read, c.Inserted + other.Inserted, c.Updated + other.Updated, c.Deleted + other.Deleted, c.Superseded + other.Superseded,
		c.Filtered + other.Filtered, c.Expired + other.Expired, c.Erased + other.Erased, c.Rejected + other.Rejected, c.Unsplit + other.Unsplit,
	}
}

// Replayed returns a file's counts after some of its rejected rows were read again. Those that load are no longer rejected.
func (c Counts) Replayed(replay Counts) Counts {
	if c == (Counts{}) {
		return replay
	}
	loaded := replay.Read - replay.Rejected
	replay.Rejected = -min(loaded, c.Rejected)
	replay.Read = loaded + replay.Rejected
	return c.Plus(replay)
}
