package statement

import (
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Keys are the keys that a statement is about. They print as the CTEs of keys.sql. A nil *Keys stands for every key.
type Keys struct {
	data  keys
	input *warehouse.Input
	lists []warehouse.List
	known incoming
}

type keys struct {
	Batch   *rows
	Key     columns
	From    string
	Touched *sqltext.PartitionFilter
	OfFiles string
	Since   string
}

// Since is set for LinkedKeys, which say whether each may be added to the lake table.
func (k *Keys) Since() string { return k.data.Since }

func (k *Keys) String() string { return render("keys.sql", k.data) }

// Keys returns those of the batch's rows, from its copies.
func (b Batch) Keys() *Keys {
	r := b.unjudged()
	return &Keys{data: keys{Batch: &r, Key: b.key(), From: "_source_rows"}, input: r.input, known: b.incoming()}
}

// ChangedKeys returns those that the batch has given a change, from the table of changes. That spares reading the copies again.
func (b Batch) ChangedKeys(touched schema.Region) *Keys {
	files := Files{Objects: b.objects()}.as("files")
	return &Keys{data: keys{Key: b.key(), From: b.changes(), Touched: b.filter(touched), OfFiles: files.On("")}, lists: parameters(files), known: b.incoming()}
}

// LinkedKeys is ChangedKeys anywhere, with those that a truncate or a change of key has reached from a position on. The batch may have no files.
func (b Batch) LinkedKeys(since string) *Keys {
	linked := b.ChangedKeys(schema.Anywhere())
	linked.data.Since, linked.known = since, incoming{}
	return linked
}

func (k *Keys) join(l Lake) keyJoin {
	if k == nil {
		return keyJoin{key: l.key()}
	}
	return keyJoin{l.key(), k.known}
}

func (k *Keys) job(task, sql string) warehouse.Job {
	job := warehouse.Job{Task: task, SQL: sql}
	if k != nil {
		job.Input, job.Lists = k.input, k.lists
	}
	return job
}
