package datetime

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/types/datetime/zoneinfo"
)

// Each entry is NAME=seconds east, with * for daylight time, or NAME=zone where the meaning has changed over the
// years.
//
//go:embed abbreviations.txt
var abbreviationList string

// Abbreviation is a short name for an offset.
type Abbreviation struct {
	Name     string
	Seconds  int
	Daylight bool
	zone     string // if set, the offset has changed over the years and is looked up in this zone
}

// Abbreviations returns those that input accepts, by their names in lower case.
var Abbreviations = sync.OnceValue(func() map[string]Abbreviation {
	found := map[string]Abbreviation{}
	for entry := range strings.FieldsSeq(abbreviationList) {
		var a Abbreviation
		a.Name, a.zone, _ = strings.Cut(entry, "=")
		a.zone, a.Daylight = strings.CutSuffix(a.zone, "*")
		if seconds, err := strconv.Atoi(a.zone); err == nil {
			a.Seconds = seconds
			a.zone = ""
		}
		found[strings.ToLower(a.Name)] = a
	}
	return found
})

// At gives the abbreviation the meaning that it had at an instant.
func (a Abbreviation) At(t time.Time) Abbreviation {
	if a.zone == "" {
		return a
	}
	t = t.In(NamedZone(a.zone))
	if used, ok := lastUse(a.Name, t); ok {
		t = used
	}
	_, a.Seconds = t.Zone()
	a.Daylight = t.IsDST()
	return a
}

// lastUse returns the latest time, up to t, at which t's zone used an abbreviation. If there is none it returns the
// earliest after t.
func lastUse(abbreviation string, t time.Time) (time.Time, bool) {
	const mostChanges = 400
	for _, backward := range []bool{true, false} {
		for at, i := t, 0; i < mostChanges; i++ {
			if name, _ := at.Zone(); strings.EqualFold(name, abbreviation) {
				return at, true
			}
			start, end := at.ZoneBounds()
			at = end
			if backward {
				at = start
			}
			if at.IsZero() {
				break
			}
			if backward {
				at = at.Add(-time.Second)
			}
		}
	}
	return t, false
}

// Abbreviation looks a word up among the session zone's abbreviations, and then among the common ones.
func (s *Settings) Abbreviation(word string) (Abbreviation, bool) {
	a, common := Abbreviations()[word]
	if common && a.Seconds == 0 && a.zone == "" {
		return a, true
	}
	if used, own := lastUse(word, time.Unix(UnixEpoch, 0).In(s.Zone)); own {
		a = Abbreviation{Name: word, Daylight: used.IsDST()}
		_, a.Seconds = used.Zone()
		if zoneinfo.Find(s.Zone.String()) != nil {
			a.zone = s.Zone.String()
		}
		return a, true
	}
	return a, common
}

// Location returns the zone that the abbreviation stands for at a local time.
func (a Abbreviation) Location(local int64) *time.Location {
	if a.zone != "" {
		if ts, err := FromLocal(local, NamedZone(a.zone)); err == nil {
			a = a.At(ToTime(ts))
		}
	}
	return time.FixedZone("", a.Seconds)
}
