package main

import (
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/functions/internal/receipt"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/phrase"
)

func (a *app) printReceipt(s *session, r receipt.Receipt) error {
	if a.json {
		return printJSON(a, r)
	}
	a.printErased(r)
	remains := r.Remains
	a.printf("\nWhat remains:")
	if len(remains.Files) > 0 {
		shown := ""
		if remains.SourceTable != "" {
			shown = ", and which " + remains.SourceTable + " still shows"
		}
		a.printf("  The rows in %s, which Freshet never changes%s. To end that, upload them again without those rows:", phrase.Counted(len(remains.Files), "landed file"), shown)
	}
	for _, file := range remains.Files {
		a.printf("    %s (%s)", file.Name, phrase.Counted(file.Rows, "row"))
	}
	a.printNames("Any rows in these files, which could not be searched, as they are refused or misplaced, or may have the column under another name:", remains.Unsearched)
	a.printNames(fmt.Sprintf("Any stored rows of these files. The table has no %s and they cannot be read again, so only a rebuild or a DELETE removes those:", r.Column), remains.Unfindable)
	for _, m := range r.Marts {
		switch m.Result {
		case receipt.LacksColumn:
			a.printf("  Whatever %s has made of the rows. It keeps its own, and has no column %s.", m.Table, r.Column)
		case receipt.Erased:
			if m.MayKeepVersions {
				a.printf("  Any rows of the same keys in %s, if it never had those keys with the value.", m.Table)
			}
		case receipt.ReadsFiles:
			a.printf("  Whatever %s has made of the rows. It reads the landed files, through the Source table.", m.Table)
		case receipt.Behind:
			a.printf("  The rows in %s, until it is built: %s", m.Table, m.Reason)
		}
	}
	for _, backup := range remains.Backups {
		a.printf("  Backup %s in %s, %s.", backup.Name, backup.Dataset, a.describeBackupLife(s, backup))
	}
	a.printf("  BigQuery's time travel until %s, and its fail-safe until %s.", s.formatTime(remains.TimeTravelUntil), s.formatTime(remains.FailSafeUntil))
	if !remains.SoftDeleteUntil.IsZero() {
		a.printf("  The deleted copies in the work bucket, whose soft delete keeps them until %s.", s.formatTime(remains.SoftDeleteUntil))
	}
	if r.DryRun {
		a.printf("\nIt would read %s (%s) and bill about %s, or $%.2f, and then build the marts. Nothing has changed.",
			phrase.Counted(r.Cost.Files, "landed file"), size(r.Cost.Bytes), size(r.Cost.BilledBytes), r.Cost.USD)
	}
	return nil
}

func (a *app) printErased(r receipt.Receipt) {
	verb, built := "Erased", "built again"
	if r.DryRun {
		verb, built = "Would erase", "to be built again"
	}
	a.printf("%s %s of %s from %s:", verb, phrase.Counted(r.Values, "value"), r.Column, r.Source)
	var rows [][]string
	for _, table := range r.Tables {
		rows = append(rows, []string{table.Name, count(table.Rows), ""})
	}
	if r.Waiting > 0 {
		rows = append(rows, []string{"pending and held files", count(r.Waiting), ""})
	}
	for _, m := range r.Marts {
		switch m.Result {
		case receipt.Erased:
			rows = append(rows, []string{m.Table, count(m.Rows), ""})
		case receipt.Built:
			rows = append(rows, []string{m.Table, "", built})
		}
	}
	a.printTable(headings("TABLE", "#ROWS", ""), rows)
	if len(r.Remains.Files) == 0 && !slices.ContainsFunc(r.Tables, func(table merge.TableRows) bool { return table.Rows > 0 }) {
		a.notef("warning: no row has any of the values, though the order holds for later files; check their spelling, and give each its own --where")
	}
}

func (a *app) printNames(title string, names []string) {
	if len(names) > 0 {
		a.printf("  %s", title)
	}
	for _, name := range names {
		a.printf("    %s", name)
	}
}

func (a *app) describeBackupLife(s *session, backup receipt.Backup) string {
	switch {
	case !backup.Overwrites:
		return "for ever, as it does not overwrite; drop its tables, and run " + a.suggest("backup", backup.Name)
	case backup.Stopped:
		return "for as long as it fails to copy; " + a.suggest("status") + " says why it does"
	case backup.NextCopy.IsZero():
		return "until " + a.suggest("backup", backup.Name) + " copies again, and then in its own time travel and fail-safe"
	}
	return fmt.Sprintf("until its next copy, by %s, and in its own time travel and fail-safe until %s", s.formatTime(backup.NextCopy), s.formatTime(backup.FailSafeUntil))
}
