package main

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/functions/internal/costs"
)

func (a *app) printCosts(title string, lines []costs.Line) {
	if len(lines) == 0 {
		return
	}
	var rows [][]string
	var usd float64
	for _, line := range lines {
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
	a.printTable(headings("TABLE OR CHECK", "#RUNS", "#BILLED", "#USD", "GROWS WITH HISTORY", "EACH RUN READS"), rows)
}
