package merge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const wouldLoseRows finding.Code = "would_lose_rows"

// storedOrigins says where the lake table's rows came from. For a missing table the ledger must
// answer, since a rebuild would let the next backup overwrite the only copy of those rows.
func (r rebuilder) storedOrigins(ctx context.Context, state ledger.State, live *bigquery.TableMetadata) ([]origin, error) {
	if live != nil {
		if err := r.tables.checkReadable(live); err != nil || !hasProvenance(live) {
			return nil, err
		}
		return r.originsWithChanges(ctx, state)
	}
	if state.AdoptedRows {
		return nil, finding.Error{Code: wouldLoseRows, Cause: fmt.Sprintf("%s is missing and held adopted rows, which the landed files may lack", r.source.LakeID),
			Remedy: finding.Remedy{Text: "restore it and adopt it, or go ahead without them with {other}", Other: r.rebuildWithLoss()}}
	}
	shards, err := r.book.Ledger(state.Epoch).ReadAll(ctx)
	var origins []origin
	for _, shard := range shards {
		for name, record := range shard.Records {
			for _, v := range record.Versions {
				if v.Status == ledger.Merged && (r.source.Mode.Rules().Keyed || slices.Contains(record.Holds, v.Generation)) {
					origins = append(origins, origin{
						File: bigquery.NullString{StringVal: name, Valid: true}, Generation: bigquery.NullInt64{Int64: v.Generation}, Count: v.Rows,
					})
				}
			}
		}
	}
	return origins, err
}

// originsWithChanges also counts the deletes and earlier versions that the rebuilt tables are to keep.
func (r rebuilder) originsWithChanges(ctx context.Context, state ledger.State) ([]origin, error) {
	origins, err := r.tables.origins(ctx, r.source.LakeID, "")
	if err != nil || len(state.Companions) == 0 || len(r.source.Companions()) == 0 {
		return origins, err
	}
	id := config.ChangesTable.Of(r.source.LakeID)
	if table, err := r.tables.warehouse.Table(ctx, id); err != nil || table == nil {
		return origins, err
	}
	changes, err := r.tables.origins(ctx, id, "")
	if state.History != nil { // It has the lake table's rows too.
		origins = slices.DeleteFunc(origins, func(o origin) bool { return o.File.Valid })
	}
	return append(origins, changes...), err
}

// checkLossAhead refuses a rebuild that could not bring back all stored rows from the files now in the bucket.
func (r rebuilder) checkLossAhead(ctx context.Context, life ledger.Lifecycle) error {
	origins, err := r.storedOrigins(ctx, life.State.Lake(), life.Table)
	if err != nil {
		return err
	}
	listing, err := r.bucket.List(ctx, r.source, landing.Span{}, 0)
	if err != nil {
		return err
	}
	generations := map[string]int64{}
	for _, file := range listing.With(landing.Admitted) {
		generations[file.Name] = file.Generation
	}
	rules := r.source.Mode.Rules()
	return r.refuseLoss(origins, "are gone from the bucket or overwritten", func(name string, generation int64) bool {
		now, exists := generations[name]
		return now == generation || rules.FollowsDeletions || !rules.Keyed && exists
	})
}

// checkLossAtSwap repeats the check against what the rebuild really loaded.
func (r rebuilder) checkLossAtSwap(ctx context.Context, life ledger.Lifecycle) error {
	state, live := life.State, life.Table
	origins, err := r.storedOrigins(ctx, state.Lake(), live)
	if err != nil {
		return err
	}
	shards, err := r.book.Ledger(state.Epoch).ReadAll(ctx)
	if err != nil {
		return err
	}
	rules := r.source.Mode.Rules()
	err = r.refuseLoss(origins, "are now gone or refused", func(name string, generation int64) bool {
		record, known := shards[r.screener.place(landing.Object{Name: name}).Shard()].Records[name]
		version, _ := record.Version(generation)
		if version.Status == ledger.Retracted {
			return true
		} else if rules.Keyed {
			return version.Status == ledger.Merged
		}
		_, loaded := record.Current()
		if rules.Snapshots { // The file may be read, and its day held.
			loaded = loaded && !state.Snapshot.Day.Before(r.screener.place(landing.Object{Name: name}).Day)
		}
		return loaded || rules.FollowsDeletions && !known
	})
	if err == nil && live != nil && hasProvenance(live) {
		err = r.checkNewlyRejected(ctx, state, shards)
	}
	if err == nil && live != nil && (!hasProvenance(live) || slices.ContainsFunc(origins, func(o origin) bool { return !o.File.Valid })) {
		return r.checkAdoptedRows(ctx, state, live)
	}
	return err
}

// checkNewlyRejected looks for stored rows that today's settings, or today's release, would not load again.
func (r rebuilder) checkNewlyRejected(ctx context.Context, state ledger.State, rebuilt ledger.Shards) error {
	files := warehouse.List{Name: "files"}
	for _, shard := range rebuilt {
		for name, record := range shard.Records {
			for _, v := range record.Versions {
				if v.Status == ledger.Merged && v.RowCounts().Rejected > 0 {
					files.Values = append(files.Values, v.Object(name).ID())
				}
			}
		}
	}
	if len(files.Values) == 0 {
		return nil
	}
	statement := tableStatement{Table: r.source.LakeID.SQL(), Staging: state.Rebuild.Staging.SQL(), Errors: r.source.ErrorsID().SQL()}
	counts, err := query[struct{ Count int64 }](ctx, r.tables, "origins", render("newly_rejected.sql", statement), files)
	if err != nil || counts[0].Count == 0 {
		return err
	}
	return r.lossError(counts[0].Count, fmt.Sprintf("which are now rejected (%s says why)", r.source.ErrorsID()))
}

func (r rebuilder) refuseLoss(origins []origin, because string, kept func(name string, generation int64) bool) error {
	var rows int64
	var files []string
	for _, o := range origins {
		if o.File.Valid && !kept(o.File.StringVal, o.Generation.Int64) {
			rows, files = rows+o.Count, append(files, fmt.Sprintf("%q", o.File.StringVal))
		}
	}
	if rows == 0 {
		return nil
	}
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	if len(files) > 3 {
		files = append(files[:3], fmt.Sprintf("and %d more", len(files)-3))
	}
	return r.lossError(rows, fmt.Sprintf("whose files %s (%s)", because, strings.Join(files, ", ")))
}

func (r rebuilder) lossError(rows int64, which string) error {
	return finding.Error{Code: wouldLoseRows, Cause: fmt.Sprintf("a rebuild would lose %d of the rows in %s, %s", rows, r.source.LakeID, which),
		Remedy: finding.Remedy{Text: "to go ahead without them run {other}", Other: r.rebuildWithLoss()}}
}

func (r rebuilder) rebuildWithLoss() finding.Command {
	return finding.NewCommand("rebuild", r.source.Name, "--allow-data-loss")
}

// checkAdoptedRows looks for each row without provenance in the rebuilt table: under its key with at
// least its rank, or without a key as often as it occurs.
func (r rebuilder) checkAdoptedRows(ctx context.Context, state ledger.State, live *bigquery.TableMetadata) error {
	stored := schema.FromBigQuery(live.Schema)
	sameType := slices.DeleteFunc(slices.Clone(r.source.RowColumns()), func(declared schema.Field) bool {
		have, found := stored.Find(declared.Name)
		return !found || have.Type != declared.Type
	})
	statement := tableStatement{
		Table: r.source.LakeID.SQL(), Staging: state.Rebuild.Staging.SQL(), HasProvenance: hasProvenance(live),
		Columns: pick(stored, r.source.RowColumns().Names()), Key: pick(stored, r.source.Key), Rank: pick(sameType, rank(r.source)),
	}
	rules, identity := r.source.Mode.Rules(), statement.Columns
	if rules.Keyed {
		identity = statement.Key
	}
	lost := int64(live.NumRows)
	if len(identity) > 0 {
		counts, err := query[struct{ Count int64 }](ctx, r.tables, "origins", render(rules.LostRowsSQL, statement))
		if err != nil {
			return err
		}
		lost = counts[0].Count
	}
	if lost > 0 {
		return r.lossError(lost, "which Freshet did not load and no landed file holds")
	}
	return nil
}
