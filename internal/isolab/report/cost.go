package report

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/cost"
	"github.com/txdb/txdb/internal/isolab/level"
)

// Cost reports what the levels cost as contention rises.
func Cost(source Source, c *cost.Report) *Report {
	const introduction = "%s each read two random rows and write one back increased by 1, retrying after an abort. " +
		"Fewer rows mean more contention. Each point ran for %v. " +
		`Latency includes retries, and "Waiting" is the share of time spent blocked.`
	r := &Report{title: "What each level costs, on " + source.Server}
	r.add(paragraph(fmt.Sprintf(introduction, counted(c.Clients, "client"), c.Duration)))
	var levels, ratios object
	for _, l := range c.Levels {
		levels.set(string(l), list(c.Points[l]))
		if measured := c.Ratios(l); measured != nil && (l == level.Serializable || l == level.Serializable2PL) {
			ratios.set(string(l), measured)
			r.add(verdict(compareWithClaim(c, l, measured)))
		}
	}
	r.data = object{
		{"server", source.Server}, {"clients", c.Clients}, {"seconds", c.Duration.Seconds()}, {"seed", c.Seed}, {"rows", c.Rows},
		{"levels", levels}, {"folk_figure", object{{"claimed", cost.ClaimedCostRatio}, {"measured", ratios}}},
	}
	r.add(costCharts(c))
	for i, rows := range c.Rows {
		if t := costTable(c, i); t.Rows != nil {
			r.add(heading(counted(rows, "row")), t)
		}
	}
	r.add(paragraph(`"Cost" is read committed's throughput divided by the level's. ` +
		"A level that loses updates is doing less than the others."))
	return r
}

// costTable has a row for each level that was measured at the row count c.Rows[i].
func costTable(c *cost.Report, i int) table {
	t := table{Head: []string{"Level", "Commits/s", "Cost", "p50 ms", "p99 ms", "Waiting", "Aborted", "Lost updates"}, Numbers: 1}
	for _, l := range c.Levels {
		if i >= len(c.Points[l]) {
			continue
		}
		p := c.Points[l][i]
		ratio := "-"
		if measured := c.Ratios(l); i < len(measured) && measured[i] > 0 {
			ratio = fmt.Sprintf("%.2fx", measured[i])
		}
		waiting := "unknown"
		if p.Waiting != nil {
			waiting = percent(*p.Waiting)
		}
		p50, p99 := fmt.Sprintf("%.2f", p.P50), fmt.Sprintf("%.2f", p.P99)
		t.Rows = append(t.Rows, []string{string(l), number(p.Throughput), ratio, p50, p99, waiting, percent(p.AbortRate), percent(p.Lost)})
	}
	return t
}

// compareWithClaim says whether a level costs cost.ClaimedCostRatio times as much as READ COMMITTED.
func compareWithClaim(c *cost.Report, l level.Level, ratios []float64) string {
	if slices.Contains(ratios, 0) {
		return fmt.Sprintf("%s committed nothing at some point, so the run is too short to compare it with read committed.", l)
	}
	least, most := slices.Min(ratios), slices.Max(ratios)
	at := func(ratio float64) string {
		return fmt.Sprintf("%.1f times on %s", ratio, counted(c.Rows[slices.Index(ratios, ratio)], "row"))
	}
	measured := at(least)
	if least != most {
		measured = "from " + measured + " to " + at(most)
	}
	judgement := "It depends on contention"
	if most < cost.ClaimedCostRatio {
		judgement = "Not here"
	} else if least >= cost.ClaimedCostRatio {
		judgement = "Here it does, or more"
	}
	return fmt.Sprintf("Does %s cost %d times READ COMMITTED? %s: %s.", l, cost.ClaimedCostRatio, judgement, measured)
}
