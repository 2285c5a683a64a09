package statement

import (
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Repair takes the rows of some keys from the tables of a trial, into which files were read again.
type Repair struct {
	Lake, Trial Lake
	// Task labels the jobs on the lake table.
	Task string
	// Named is a scratch table that lists those keys.
	Named schema.TableID
	// Replaced are the files whose stored rows go, unless the trial has them again. Read are those whose rows in the trial name a key.
	Replaced, Read Files
	// Replayed are those of Read of which the lake table gets no row back that someone has deleted.
	Replayed []Replayed
}

// Replayed is a file, and when it was last read. The lines whose records were resolved by then have loaded before.
type Replayed struct {
	landing.Object
	ReadAt time.Time
}

// NamedColumns are those of the table that lists a repair's keys.
func (l Lake) NamedColumns() schema.Schema {
	key := l.Columns.Without(func(f schema.Field) bool { return !l.key().has(named(f.Name)) })
	return append(key, schema.Field{Name: "_source_addable", Type: schema.Bool})
}

// Keys returns those that the repair is about.
func (r Repair) Keys() *Keys { return &Keys{data: keys{Key: r.Lake.key(), From: r.Named.SQL()}} }

// versions is a table that has versions of keys.
type versions struct {
	Table                string
	IsTrial, OnlyDeletes bool
	Files                *selection
}

func (r Repair) versions() (tables []versions, lists []warehouse.List) {
	replaced, read := r.Replaced.as("replaced"), r.Read.as("read")
	tables = []versions{{r.Lake.ID.SQL(), false, false, replaced}, {r.Trial.ID.SQL(), true, false, read}}
	if r.Lake.hasChanges() {
		tables = append(tables, versions{r.Lake.changes(), false, r.Lake.onlyDeletes(), replaced}, versions{r.Trial.changes(), true, false, read})
	}
	return tables, parameters(replaced, read)
}

// NameKeys fills the table Named.
func NameKeys(r Repair) warehouse.Job {
	type nameKeys struct {
		Named, Lake, Errors string
		Key                 columns
		Tables              []versions
		Limited             *selection
		Touched, Uploads    *sqltext.PartitionFilter
	}
	tables, lists := r.versions()
	var files []landing.Object
	readAt := warehouse.List{Name: "read_at"}
	for _, file := range r.Replayed {
		files, readAt.Values = append(files, file.Object), append(readAt.Values, file.ReadAt.UTC().Format(timestampLayout))
	}
	l := r.Lake
	data := nameKeys{r.Named.SQL(), l.ID.SQL(), l.Source.ErrorsID().SQL(), l.key(), tables, Files{Objects: files}.as("replayed"), l.filter(l.Within), uploads(files)}
	if data.Limited != nil {
		lists = slices.Concat(lists, parameters(data.Limited), []warehouse.List{ids("files", files), readAt})
	}
	return warehouse.Job{Task: r.Task, SQL: render("name_keys.sql", data), Lists: lists}
}

// UnsettledKeys is the row of Unsettled.
type UnsettledKeys struct {
	// Weakened counts the keys whose stored row goes, and is better than any that the trial has.
	Weakened int64
	// Missing counts those of which nothing is stored.
	Missing int64
}

// Unsettled counts the named keys whose best version may lie in another file.
func Unsettled(r Repair) warehouse.Job {
	type unsettled struct {
		Named         string
		Tables        []versions
		Key, Compared columns
		Rank          ranking
		Replaced      *selection
		Touched       *sqltext.PartitionFilter
	}
	l := r.Lake
	tables, _ := r.versions()
	data := unsettled{r.Named.SQL(), tables, l.key(), l.all().among(l.key(), l.rank().Columns()), l.rank(), r.Replaced.as("replaced"), l.filter(l.Within)}
	return warehouse.Job{Task: r.Task, SQL: render("unsettled.sql", data), Lists: parameters(data.Replaced)}
}

// patch is the data of patch.sql, which four functions below fill in.
type patch struct {
	scope
	Table  string
	IsLake bool
	// Named is empty to patch every key.
	Named                           string
	Columns, Key, Version, Identity columns
	Rank                            ranking
	Replaced                        *selection
	Offers                          []offer
	// WinsTies is the origin whose row is taken where two are of the same line.
	WinsTies   string
	SkipsEqual bool
}

// offer is a table whose rows compete with the stored ones.
type offer struct {
	Table, Columns string
	// Removes is the condition of a row that takes its key out of the table.
	Removes     string
	Origin      string
	OnlyDeletes bool
}

func (p patch) job(task string) warehouse.Job {
	p.Identity = slices.Concat(p.Key, p.Version)
	return warehouse.Job{Task: task, SQL: render("patch.sql", p), Lists: parameters(p.Replaced)}
}

func (l Lake) lakePatch(s Scope) patch {
	p := patch{scope: l.scope(s), Table: l.ID.SQL(), IsLake: true, Columns: l.all(), Key: l.key(), Rank: l.rank(), WinsTies: "stored"}
	if l.hasChanges() && !l.Source.RecordsSnapshots() {
		p.Offers = []offer{{l.changes(), p.Columns.Only(l.changeColumns()), schema.DeletedColumn, "changes", l.onlyDeletes()}}
	}
	if l.Source.InParts() { // The same line may have inherited other values by now.
		p.WinsTies, p.SkipsEqual = "changes", true
	}
	return p
}

func (l Lake) changesPatch(s Scope) patch {
	return patch{scope: l.scope(s), Table: l.changes(), Columns: l.changeColumns(), Key: l.key(), Version: l.changeVersion(), Rank: l.rankInChanges(), WinsTies: "stored"}
}

func (r Repair) fromTrial(p patch, table string) patch {
	p.Named, p.Replaced, p.SkipsEqual = r.Named.SQL(), r.Replaced.as("replaced"), p.SkipsEqual || len(r.Replayed) > 0
	p.Offers = append(p.Offers, offer{Table: table, Columns: p.Columns.String(), Removes: "FALSE", Origin: "trial"})
	return p
}

// PatchChanges gives the named keys their changes. It must come before PatchLake, which reads them.
func PatchChanges(r Repair, s Scope) warehouse.Job {
	return r.fromTrial(r.Lake.changesPatch(s), r.Trial.changes()).job(ledger.ChangesTask)
}

// PatchLake gives the named keys their rows.
func PatchLake(r Repair, s Scope) warehouse.Job {
	return r.fromTrial(r.Lake.lakePatch(s), r.Trial.ID.SQL()).job(r.Task)
}

// SeedChanges puts each row of the lake table among the changes.
func SeedChanges(l Lake, s Scope) warehouse.Job {
	p := l.changesPatch(s)
	p.Offers, p.SkipsEqual = []offer{{Table: l.ID.SQL(), Columns: p.Columns[:len(p.Columns)-1].Only(l.all()) + ", FALSE", Removes: "FALSE", Origin: "lake"}}, true
	if !l.Source.InParts() { // Otherwise only the change itself says which columns it states.
		p.WinsTies = "lake"
	}
	return p.job(ledger.ChangesTask)
}

// Restore gives each key of a lake table that was restored from a copy its newest change.
func Restore(l Lake, s Scope) warehouse.Job { return l.lakePatch(s).job(mergeTask) }
