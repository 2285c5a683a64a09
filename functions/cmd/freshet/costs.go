package main

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/functions/internal/costs"
)

func (a *app) printCosts(title string, lines []costs.Line) {
	if len(lines) == 0 {
		return
	}
	var rows [][]string
	var usd float64
	for _, line := range folded(lines) {
		name, grows := line.Name, "no"
		if line.Check != "" {
			name = "  " + line.Check
		}
		if line.Grows {
			grows = "yes"
		}
		usd += line.USD
		rows = append(rows, []string{name, humanize.FtoaWithDigits(line.RunsADay, 1), size(line.BilledBytes), fmt.Sprintf("%.4f", line.USD), grows, line.Reads})
		if usd += line.StorageUSD; line.StorageUSD > 0 {
			rows = append(rows, []string{"  in Cloud Storage", "", "", fmt.Sprintf("%.4f", line.StorageUSD), "no", "its copies and records"})
		}
	}
	a.printf("%s $%.4f, or $%.2f in 30 days:", title, usd, 30*usd)
	a.printTable(headings("TABLE OR CHECK", "#RUNS", "#BILLED", "#USD", "GROWS WITH TABLE", "EACH RUN READS"), rows)
}

// folded sums up in one line the tables without checks that cost the same, where they are many.
func folded(lines []costs.Line) (shown []costs.Line) {
	const many = 4
	key := func(line costs.Line) string {
		if !slices.ContainsFunc(lines, func(other costs.Line) bool { return other.Name == line.Name && other.Check != "" }) {
			line.Name = ""
		}
		return fmt.Sprint(line)
	}
	groups := map[string][]costs.Line{}
	for _, line := range lines {
		groups[key(line)] = append(groups[key(line)], line)
	}
	for _, line := range lines {
		alike := groups[key(line)]
		if n := float64(len(alike)); n < many {
			shown = append(shown, line)
		} else if line == alike[0] {
			line.Name = fmt.Sprintf("%s and %d more", line.Name, len(alike)-1)
			line.RunsADay, line.BilledBytes, line.USD, line.StorageUSD = n*line.RunsADay, int64(n)*line.BilledBytes, n*line.USD, n*line.StorageUSD
			shown = append(shown, line)
		}
	}
	return shown
}
