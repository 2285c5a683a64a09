package backup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/phrase"
)

// verifier judges a run from the tables' metadata before and after it. A run's log would be a poor
// witness: Google does not document its wording.
type verifier struct {
	config *config.Config
	backup *config.Backup
	before *backuplog.Claim
	// source and destination are the tables after the run.
	source, destination map[string]backuplog.TableState
	// failed says that the run failed, which already explains a table that it did not copy.
	failed bool
	// removing names the sources whose rows a retraction or an erasure may have removed during the run.
	removing map[string]bool
	// shrunk names the tables that lost rows unasked during the run, and were copied after that.
	shrunk []string
	// started is when the run began.
	started time.Time

	findings []finding.Finding
}

func (v *verifier) tables() ([]backuplog.TableCopy, []finding.Finding) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(v.source)), maps.Keys(v.destination))
	slices.Sort(names)
	var tables []backuplog.TableCopy
	for _, name := range slices.Compact(names) {
		kept := v.destination[name]
		table := backuplog.TableCopy{Table: name, Rows: kept.Rows, Modified: kept.Modified, Edited: v.before.Destination[name].Edited && !v.rewritten(name)}
		table.Outcome, table.Note = v.judge(name)
		tables = append(tables, table)
	}
	return tables, v.findings
}

func (v *verifier) rewritten(name string) bool {
	kept, exists := v.destination[name]
	return exists && !kept.Modified.Equal(v.before.Destination[name].Modified)
}

func (v *verifier) judge(name string) (outcome backuplog.Outcome, note string) {
	was, existed := v.before.Source[name]
	now, exists := v.source[name]
	kept, isKept := v.destination[name]
	outcome = backuplog.NotCopied
	if v.rewritten(name) {
		outcome = backuplog.Copied
	}
	switch {
	case !exists && isStaging(v.config, name):
		return backuplog.LeftAlone, "left from a rebuild; it may be dropped"
	case !exists:
		return backuplog.LeftAlone, "not in the source"
	case now.Type != string(bigquery.RegularTable):
		return backuplog.NotCopyable, strings.NewReplacer("external", "external table", "_", " ").Replace(strings.ToLower(now.Type))
	case isStaging(v.config, name):
		return outcome, "part of a rebuild; not verified"
	case !existed || was.Type != now.Type:
		return outcome, "created after the run began"
	case outcome == backuplog.Copied:
		return outcome, v.checkCopied(name, was, now, kept)
	case now.Tagged && !strings.EqualFold(v.backup.To.Location, v.config.Location) && (!isKept || was.Modified.After(kept.Modified)):
		v.flagTagged(name)
		return backuplog.NotCopyable, "has policy tags"
	case isKept && v.before.Overwrite && was.Partitioning != kept.Partitioning:
		v.flag(backuplog.TableBehind, name, "is partitioned by %s and its source by %s, so it cannot be overwritten",
			cmp.Or(kept.Partitioning, "nothing"), cmp.Or(was.Partitioning, "nothing"))
		return outcome, "partitioned differently"
	case v.failed:
		return outcome, "the run failed"
	case !isKept:
		v.flag(backuplog.TableMissing, name, "is missing, although the run succeeded")
		return outcome, "missing"
	case v.before.Overwrite:
		return backuplog.Unchanged, v.checkSkipped(name, was, kept)
	}
	return backuplog.LeftAlone, cmp.Or(v.checkSkipped(name, was, kept), "overwrite is off")
}

// checkCopied compares a new copy with its source. If that changed meanwhile, the copy may hold any
// state that the source passed through.
func (v *verifier) checkCopied(name string, was, now, kept backuplog.TableState) (note string) {
	if was.Modified.Equal(now.Modified) {
		if difference := compare(kept, was); difference != "" {
			v.flag(backuplog.TableDamaged, name, "%s", difference)
			return "damaged"
		}
		return ""
	}
	if slices.Contains(v.shrunk, name) {
		v.flagLoss(name, was, kept)
		return "damaged"
	}
	least, most := min(was.Rows, now.Rows), max(was.Rows, now.Rows)
	onlyGrew := was.Created.Equal(now.Created) && v.onlyGrows(name)
	if kept.Rows == 0 && least > 0 || onlyGrew && (kept.Rows < least || kept.Rows > most) {
		v.flag(backuplog.TableDamaged, name, "has %s, and its source went from %d to %d meanwhile", rows(kept.Rows), was.Rows, now.Rows)
		return "damaged"
	}
	return "the source changed meanwhile"
}

// checkSkipped compares a copy that the run did not write with the source as the run found it.
func (v *verifier) checkSkipped(name string, was, kept backuplog.TableState) (note string) {
	difference := compare(kept, was)
	switch {
	case v.before.Destination[name].Edited:
		if difference != "" {
			difference = ": it " + difference
		}
		v.flag(backuplog.TableDamaged, name, "was modified after it was copied, which the transfer service does not notice%s", difference)
		return "damaged"
	case v.before.Overwrite && difference != "":
		v.flag(backuplog.TableDamaged, name, "was skipped as unchanged, yet it %s", difference)
		return "damaged"
	case !v.before.Overwrite && (difference != "" || was.Modified.After(kept.Modified)):
		v.flag(backuplog.TableBehind, name, "is falling behind because overwrite is off: it %s",
			cmp.Or(difference, "dates from "+kept.Modified.Format(time.RFC3339)+", and its source was modified at "+was.Modified.Format(time.RFC3339)))
		return "behind"
	}
	return ""
}

func compare(kept, source backuplog.TableState) string {
	switch {
	case kept.Rows != source.Rows:
		return fmt.Sprintf("has %s where its source has %d", rows(kept.Rows), source.Rows)
	case kept.Columns != source.Columns:
		return "has other columns than its source"
	}
	return ""
}

func rows(n uint64) string { return phrase.Counted(int64(n), "row") }

func (v *verifier) flag(code finding.Code, name, format string, args ...any) {
	id := destinationOf(v.backup).table(name)
	subject := nameCopy(v.config, id)
	found := finding.Finding{Code: code, Severity: finding.Failure, Subject: subject, Message: subject + " " + fmt.Sprintf(format, args...)}
	remedy := finding.Remedy{Text: "run {next}", Next: copyNow(v.backup)}
	if code != backuplog.TableMissing {
		remedy.Text = "check that the source is sound, drop the copy in location " + v.backup.To.Location + ", and run {next}"
		found.Statement = "DROP TABLE " + id.SQL()
	}
	if code == backuplog.TableBehind && !v.before.Overwrite {
		remedy.Text = fmt.Sprintf("set backups.%s.overwrite to true; or, to refresh it once, %s", v.backup.Name, remedy.Text)
	}
	v.findings = append(v.findings, withRemedy(found, remedy))
}

// flagTagged reports a table that no run can copy.
func (v *verifier) flagTagged(name string) {
	subject := sourceOf(v.config, v.backup).table(name).String()
	v.findings = append(v.findings, withRemedy(finding.Finding{
		Code: backuplog.TableTagged, Severity: finding.Failure, Subject: subject,
		Message: fmt.Sprintf("%s has policy tags, so BigQuery does not copy it from %s to %s", subject, v.config.Location, v.backup.To.Location),
	}, finding.Remedy{Text: fmt.Sprintf("give backups.%s.to a dataset in %s, or keep the table in a dataset that this backup does not copy", v.backup.Name, v.config.Location)}))
}

// flagLoss reports a copy that a loss during the run has reached. Dropping it would be no remedy.
func (v *verifier) flagLoss(name string, was, kept backuplog.TableState) {
	subject := nameCopy(v.config, destinationOf(v.backup).table(name))
	v.findings = append(v.findings, withRemedy(finding.Finding{
		Code: backuplog.TableDamaged, Severity: finding.Failure, Subject: subject,
		Message: fmt.Sprintf("%s has %s, because its source lost some of its %d during the run", subject, rows(kept.Rows), was.Rows),
	}, finding.Remedy{
		Text: fmt.Sprintf("load the rows again, or restore the source as of %s while its time travel lasts, and run {next}", v.started.Format(time.RFC3339)),
		Next: copyNow(v.backup),
	}))
}

// isStaging reports whether the table is one that a lake table or a mart is rebuilt in. It goes by
// the name, as the rebuild may have begun or ended during the run.
func isStaging(cfg *config.Config, name string) bool {
	return slices.ContainsFunc(cfg.SourceList(), func(s *config.Source) bool { return s.IsStaging(name) }) ||
		slices.ContainsFunc(cfg.MartList(), func(m *config.Mart) bool { return m.StagingID().Table == name })
}

// onlyGrows reports whether merges never take rows from the table.
func (v *verifier) onlyGrows(name string) bool {
	source := v.sourceWriting(name)
	return source != nil && source.Mode.Promise().Replaces == config.ByKey && source.DeleteWhen == "" && source.Keep == 0 && !v.removing[source.Name]
}

// sourceWriting is the source whose lake table has the name, if any.
func (v *verifier) sourceWriting(name string) *config.Source {
	for _, source := range v.config.Sources {
		if source.LakeID == sourceOf(v.config, v.backup).table(name) {
			return source
		}
	}
	return nil
}
