package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/race"
)

// RaceCommand is the command line of a search, from which that of a replay is made.
type RaceCommand struct {
	Source
	Level level.Level
	// Words has the flags other than the actors and those of Source.
	Words []string
}

func (c RaceCommand) replay(e *race.Example) string {
	words := append([]string{"race"}, c.Words...)
	for _, actor := range e.Actors {
		words = append(words, "--actor", actor.Command)
	}
	return c.command(c.Level, append(words, "--order", race.FormatOrder(e))...)
}

func (c RaceCommand) start(what string) *Report {
	at := "the levels that they ask for"
	if c.Level != "" {
		at = string(c.Level)
	}
	r := &Report{title: fmt.Sprintf("%s at %s, on %s", what, at, c.Server), data: object{{"server", c.Server}}}
	r.data.setIf(c.Level != "", "level", c.Level)
	return r
}

// Race reports a search for races among programs.
func Race(c RaceCommand, result *race.Report) *Report {
	r := c.start("Do the actors race? Searched")
	r.data = append(r.data, object{
		{"verdict", result.Verdict()}, {"safe", result.Verdict() == explore.Safe}, {"orders", result.Orders},
		{"abort_codes", list(result.AbortCodes)},
	}...)
	orders := counted(result.Orders, "order")
	switch result.Verdict() {
	case explore.Unsafe:
		r.add(verdict(fmt.Sprintf("UNSAFE: a race was found after %s.", orders)), heading("Counter-example"))
		r.addRun(result.Race)
		r.add(paragraph("To replay it:"), code(c.replay(result.Race)))
		r.data.set("counterexample", append(raceData(result.Race), field{"replay", c.replay(result.Race)}))
		r.addTrials(result)
		return r
	case explore.Inconclusive:
		r.add(verdict(fmt.Sprintf("Inconclusive: no race was found in %s.", orders)))
		why := whyInconclusive(result.CutShort, result.Limit, result.Missed)
		if result.LacksConnections {
			why = "A request had to wait for one of the app's connections, which hides some orders. Give its pool one for each actor."
		}
		r.add(paragraph(why))
	default:
		r.add(verdict(fmt.Sprintf("Safe: no race in %s. Any other order is equivalent to one of those.", orders)))
	}
	notes := bullets{"The verdict is for this data. Start from a state in which the actors conflict, such as the last item in stock."}
	if result.AbortCodes != nil {
		notes = append(notes, fmt.Sprintf("In some orders the actors got %s.", strings.Join(result.AbortCodes, " or ")))
	}
	r.add(notes)
	if result.Caution != nil {
		r.add(paragraph("In this order the dependencies form a cycle, although with this data it does no harm:"))
		r.add(code(c.replay(result.Caution)))
		r.data.set("caution", append(raceData(result.Caution), field{"replay", c.replay(result.Caution)}))
	}
	return r
}

// RaceReplay reports one order of some programs.
func RaceReplay(c RaceCommand, e *race.Example) *Report {
	r := c.start("One order of the actors")
	r.addRun(e)
	r.data = append(r.data, raceData(e)...)
	return r
}

func (r *Report) addRun(e *race.Example) {
	const shown = 300
	actors := table{Head: []string{"Actor", "Command", "Exit status", "Output"}}
	for i, exit := range e.Exits {
		output := exit.Stdout
		if exit.Status != 0 {
			output = strings.TrimSpace(output + "\n" + exit.Stderr[strings.LastIndex(exit.Stderr, "\n")+1:])
		}
		if runes := []rune(output); len(runes) > shown {
			output = string(runes[:shown]) + "…"
		}
		actors.Rows = append(actors.Rows, []string{e.Actors[i].Name, e.Actors[i].Command, fmt.Sprint(exit.Status), output})
	}
	r.add(slices.Insert(exampleBlocks(&e.Example), 1, block(actors))...)
}

func raceData(e *race.Example) object {
	actors := []object{}
	for i, exit := range e.Exits {
		actors = append(actors, object{
			{"name", e.Actors[i].Name}, {"command", e.Actors[i].Command}, {"status", exit.Status}, {"stdout", exit.Stdout},
			{"stderr", exit.Stderr},
		})
	}
	return append(object{{"order", race.FormatOrder(e)}, {"actors", actors}}, exampleData(&e.Example)[permutationFields:]...)
}

func (r *Report) addTrials(result *race.Report) {
	if result.SkipFixes {
		return
	}
	var proved, failed bullets
	trials := []object{}
	for _, trial := range result.Trials {
		fix := trial.Fix.String()
		trials = append(trials,
			object{{"fix", fix}, {"proved", trial.Verdict == explore.Safe}, {"verdict", trial.Verdict}, {"orders", trial.Orders}})
		switch trial.Verdict {
		case explore.Safe:
			proved = append(proved, fmt.Sprintf("%s (safe in all %s).", fix, counted(trial.Orders, "order")))
		case explore.Inconclusive:
			failed = append(failed, fix+" (inconclusive).")
		default:
			failed = append(failed, fix+".")
		}
	}
	r.data.set("fixes", trials)
	r.add(heading("Fixes"))
	if proved == nil {
		r.add(verdict("No fix was proved."))
	} else {
		r.add(verdict("Proved, each by itself:"), proved)
	}
	if failed != nil {
		r.add(paragraph("Tried, and not enough:"), failed)
	}
}
