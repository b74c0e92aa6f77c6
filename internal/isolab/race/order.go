package race

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/internal/isolab/play"
)

// maxLanes bounds the connections that one actor uses at a time. Each is a lane, and a thread of the search.
const maxLanes = 1 << 10

func threadOf(actor, lane int) int { return actor*maxLanes + lane }

// FormatOrder names the actor of each turn of a run. "ann/2" is the second of the connections that ann uses at a time.
func FormatOrder(e *Example) string { return formatSchedule(e.Trace.Schedule(), e.Actors) }

func formatSchedule(schedule []play.Choice, actors []Actor) string {
	var words []string
	for _, choice := range schedule {
		word := actors[choice.Thread/maxLanes].Name
		if lane := choice.Thread % maxLanes; lane > 0 {
			word += fmt.Sprint("/", lane+1)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func parseOrder(order string, actors []Actor) (schedule []play.Choice, err error) {
	var names []string
	for _, a := range actors {
		names = append(names, a.Name)
	}
	for _, word := range strings.Fields(strings.ReplaceAll(order, ",", " ")) {
		name, number, hasLane := strings.Cut(word, "/")
		lane := 1
		if hasLane {
			lane, _ = strconv.Atoi(number) // 0 is refused below
		}
		if !slices.Contains(names, name) || lane < 1 || lane > maxLanes {
			return nil, fmt.Errorf("--order names %q, but the actors are %s", word, strings.Join(names, ", "))
		}
		schedule = append(schedule, play.Choice{Thread: threadOf(slices.Index(names, name), lane-1)})
	}
	return schedule, nil
}
