package statement

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file has the queries that read only a batch's copies, for what the screen cannot work out itself.

// OfFile starts each row that is about one generation.
type OfFile struct {
	File       string
	Generation int64
}

// ID is that of the generation.
func (f OfFile) ID() string { return landing.Object{Name: f.File, Generation: f.Generation}.ID() }

// withDoubts also reads what the screen has added to the rows that it could not judge.
func (r rows) withDoubts() rows {
	r.input = &warehouse.Input{URIs: r.input.URIs, Columns: slices.Concat(r.input.Columns, reject.DoubtColumns), Lists: r.input.Lists}
	return r
}

func (r rows) query(sql string, lists ...warehouse.List) warehouse.Job {
	return warehouse.Job{Task: "evaluate", SQL: sql, Input: r.withDoubts().input, Lists: lists}
}

// Evaluation is what one file has on one day of its computed partition column.
type Evaluation struct {
	OfFile
	Day    bigquery.NullDate
	Latest bigquery.NullTimestamp
	// Unfit counts the rows whose computed key is at fault, or that a check rejects.
	Unfit int64
}

// Evaluate computes every expr and every check that rejects, and gives an Evaluation for each file and day.
func Evaluate(b Batch) warehouse.Job {
	return evaluate(b.unjudged().checked(), append(keyFaults(b.Source), checkFaults(b.Source)...))
}

func evaluate(r rows, faults []fault) warehouse.Job {
	type evaluate struct {
		Batch rows
		// Partition and EventTime have their column if that is computed.
		Computed, Partition, EventTime columns
		Faults                         []fault
	}
	data := evaluate{Batch: r, Faults: faults}
	for _, c := range r.Computed {
		data.Computed = append(data.Computed, column{Column: c.Column})
	}
	data.Partition, data.EventTime = data.Computed.among(columns{named(r.Source.PartitionBy)}), data.Computed.among(columns{named(r.Source.EventTime)})
	return r.query(render("evaluate.sql", data))
}

// Span is a range of fingerprints of the values that an expr reads.
type Span struct{ First, Last int64 }

// EveryInput has all fingerprints.
func EveryInput() Span { return Span{math.MinInt64, math.MaxInt64} }

// Halves returns the two halves of the span, or the span itself if it has one fingerprint.
func (s Span) Halves() []Span {
	if s.First == s.Last {
		return []Span{s}
	}
	middle := s.First>>1 + s.Last>>1 + s.First&s.Last&1 // The sum of the two may overflow.
	return []Span{{s.First, middle}, {middle + 1, s.Last}}
}

// inputs selects the rows whose Columns have a fingerprint in the span.
type inputs struct {
	Columns columns
	Span
}

// Search has the queries that find the rows on which an expr or a check throws, given that those before it do not.
type Search struct {
	batch Batch
	// exprs counts the exprs up to that one.
	exprs int
	// checks are those up to that one. They are nil if it is an expr, and empty for the conditions that come before any check.
	checks []config.Check
}

// Searches has one for each part of Evaluate, in the order in which they are computed.
func Searches(b Batch) (searches []Search) {
	exprs, checks := len(b.Source.ComputedColumns()), b.Source.RejectingChecks()
	for i := range exprs {
		searches = append(searches, Search{batch: b, exprs: i + 1})
	}
	for i := 0; len(checks) > 0 && i <= len(checks); i++ {
		searches = append(searches, Search{b, exprs, checks[:i]})
	}
	return searches
}

// Check returns the check that the search is about, if it is about one.
func (s Search) Check() (config.Check, bool) {
	if len(s.checks) == 0 {
		return config.Check{}, false
	}
	return s.checks[len(s.checks)-1], true
}

// IsOfFilter reports whether the search is about `where` and delete_when. Only Try applies to it.
func (s Search) IsOfFilter() bool { return s.checks != nil && len(s.checks) == 0 }

// rows has the exprs, and no check.
func (s Search) rows(span Span) rows {
	r, source := s.batch.unjudged(), s.batch.Source
	r.Computed = r.Computed[:s.exprs]
	if s.IsOfFilter() {
		return r
	}
	var read []string
	if check, isCheck := s.Check(); isCheck {
		read = check.Columns()
	} else if expr := r.Computed[s.exprs-1]; expr.SkipsDeletes {
		read = append(source.NeededByDeletes(), expr.Name)
	} else {
		read = []string{expr.Name}
	}
	r.Inputs = &inputs{pick(s.batch.copied(), append(source.Inputs(read), schema.StatedColumn)), span}
	return r
}

func (s Search) inputsOnly() rows {
	r := s.rows(EveryInput())
	r.Computed = nil
	return r
}

// Try fails if the expr or the check throws on a row of the span.
func (s Search) Try(span Span) warehouse.Job {
	if s.checks == nil {
		return evaluate(s.rows(span), nil)
	}
	return evaluate(s.rows(span).withChecks(s.checks), nil)
}

// Narrow gives, for each of the spans that has rows, the least Span that has the same ones.
func (s Search) Narrow(spans []Span) warehouse.Job {
	type inputSpans struct {
		Batch rows
		Spans []Span
	}
	data := inputSpans{s.inputsOnly(), spans}
	return data.Batch.query(render("input_spans.sql", data))
}

// FailingLine is a line, and the fingerprint of the values that the expr reads in it.
type FailingLine struct{ Line, Input int64 }

// Lines gives up to limit lines that have one of the fingerprints.
func (s Search) Lines(fingerprints []int64, limit int) warehouse.Job {
	type failingLines struct {
		Batch rows
		Limit int
		// Checked leaves out the rows that never come to the check.
		Checked bool
	}
	data, failing := failingLines{Batch: s.inputsOnly(), Limit: limit}, warehouse.List{Name: "failing"}
	if _, data.Checked = s.Check(); data.Checked {
		data.Batch = s.rows(EveryInput()).withChecks(s.checks[:len(s.checks)-1])
	}
	for _, fingerprint := range fingerprints {
		failing.Values = append(failing.Values, strconv.FormatInt(fingerprint, 10))
	}
	return data.Batch.query(render("failing_lines.sql", data), failing)
}

// fault is a reason to reject a row that only BigQuery can find.
type fault struct {
	Number    int
	Condition string
	reason    private.Text
}

// keyFaults are the screen's rules for a key, on the computed columns that it does not see.
func keyFaults(source *config.Source) (faults []fault) {
	add := func(f schema.Field, condition, message string) {
		if source.HasEnvelope() {
			condition = notTruncate + " AND " + condition
		}
		faults = append(faults, fault{Condition: condition, reason: private.Sprintf("%s: %s", f.Name, message)})
	}
	for _, f := range source.KeyColumns().Without(func(f schema.Field) bool { return !f.Computed() }) {
		if source.RejectsNullKeys() {
			add(f, schema.Quote(f.Name)+" IS NULL", reject.NullKey)
		}
		if source.RejectsPaddingIn(f) {
			add(f, fmt.Sprintf("%s != TRIM(%[1]s)", schema.Quote(f.Name)),
				"its expr gives white space around the value, which would make it another key; use TRIM in the expr, or set trim: false if it belongs")
		}
	}
	if key := source.EmptiableKey(); slices.ContainsFunc(key, schema.Field.Computed) {
		add(key[0], join(key, " AND ", func(f schema.Field) string { return "LENGTH(" + schema.Quote(f.Name) + ") = 0" }), reject.EmptyKey)
	}
	return faults
}

// faults lists them in the order in which a row is tested. A doubt has its own reason, in the copy.
func faults(source *config.Source) []fault {
	all := []fault{{Condition: "_source_excuse = 'deleted' AND NOT _source_deleted"}}
	for _, name := range source.RequiredUnlessDeleted() {
		all = append(all, fault{
			Condition: allOf("NOT _source_deleted", states(source, name), schema.Quote(name)+" IS NULL"),
			reason:    private.Sprintf("%s: the field is REQUIRED and has no value, in a row that does not meet delete_when; supply one, or make it NULLABLE", name),
		})
	}
	for _, ofKey := range append([]fault{{Condition: "_source_excuse = 'filtered'"}}, keyFaults(source)...) {
		ofKey.Condition = "_source_passes AND " + ofKey.Condition // A row that `where` keeps out needs no key.
		all = append(all, ofKey)
	}
	all = append(all, checkFaults(source)...)
	for i := range all {
		all[i].Number = i
	}
	return all
}

// UnfitRow is a row that must be rejected.
type UnfitRow struct {
	OfFile
	Line, Fault int64
}

// Unfit gives up to limit rows that must be rejected.
func Unfit(b Batch, limit int) warehouse.Job {
	type unfit struct {
		Batch  rows
		Faults []fault
		Limit  int
	}
	data := unfit{b.rows().checked(), faults(b.Source), limit}
	return data.Batch.query(render("unfit.sql", data))
}

// UnfitReasons has the reason for each number of a Fault.
func UnfitReasons(source *config.Source) (reasons []private.Text) {
	for _, each := range faults(source) {
		reasons = append(reasons, each.reason)
	}
	return reasons
}

// Probe fails if the rows of these files would make a snapshot's MERGE fail.
func Probe(b Batch) warehouse.Job {
	type probe struct{ Rows snapshotRows }
	data := probe{b.snapshotRows()}
	return data.Rows.Batch.query(render("probe.sql", data))
}

// FileCount is a row of Filtered.
type FileCount struct {
	OfFile
	Count int64
}

// Filtered counts the rows of each file that `where` keeps out.
func Filtered(b Batch) warehouse.Job {
	type filtered struct{ Batch rows }
	data := filtered{b.rows()}
	return warehouse.Job{Task: "count", SQL: render("filtered.sql", data), Input: data.Batch.input}
}

// PassingRow is a row of Passing. Key is the hash of its key, if SQL can give that.
type PassingRow struct {
	OfFile
	Line int64
	Key  bigquery.NullString
}

// Passing lists the rows that `where` lets in. Each must have the secret of the orders to erase.
func Passing(b Batch) warehouse.Job {
	type passing struct {
		Batch rows
		Key   string
	}
	data := passing{Batch: b.rows()}
	data.Batch.input.Columns = append(data.Batch.input.Columns, schema.Field{Name: erasure.SecretColumn, Type: schema.String})
	if erasure.CanFind(b.Columns, b.Source.Key...) {
		data.Key = erasure.KeyHash(b.Columns, b.Source.Key)
	}
	return data.Batch.query(render("passing.sql", data))
}
