package datetime

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/types/datetime/zoneinfo"
)

// Each entry is NAME=seconds east, with * for daylight time, or NAME=zone
// where the meaning has changed over the years.
//
//go:embed abbreviations.txt
var abbreviationList string

// Abbreviation is a short name for an offset.
type Abbreviation struct {
	Name     string
	Seconds  int
	Daylight bool
	zone     string
}

// Abbreviations returns those that input accepts, by their names in lower case.
var Abbreviations = sync.OnceValue(func() map[string]Abbreviation {
	found := map[string]Abbreviation{}
	for entry := range strings.FieldsSeq(abbreviationList) {
		var a Abbreviation
		a.Name, a.zone, _ = strings.Cut(entry, "=")
		a.zone, a.Daylight = strings.CutSuffix(a.zone, "*")
		if seconds, err := strconv.Atoi(a.zone); err == nil {
			a.Seconds, a.zone = seconds, ""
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

// lastUse finds when t's zone last went by an abbreviation, or else first did.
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
			} else if backward {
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

var posixZone = regexp.MustCompile(`^([A-Z]*|<[^>]*>)([-+]?)(\d{1,3})(?::([0-5]?\d))?(?::(\d\d))?([A-Z]{3,}[-+\d:]*(?:,[MJ\d.]+(?:/[-+\d:]+)?){0,2})?$`)

// NamedZone finds a zone by its IANA name or by a POSIX rule, whose offsets
// count westward. It returns nil if there is none.
func NamedZone(name string) *time.Location {
	if zone := zoneinfo.Find(name); zone != nil {
		return zone
	}
	name = strings.ToUpper(name)
	m := posixZone.FindStringSubmatch(name)
	if m == nil || atoi(m[3]) >= 7*24 {
		return nil
	}
	// Go takes a rule only as the footer of a TZif file. This one has no changes
	// of its own and one unused offset.
	const header = "TZif2\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	section := header + strings.Repeat("\x00", 16) + "\x00\x00\x00\x01\x00\x00\x00\x01" + strings.Repeat("\x00", 7)
	rule := "<" + strings.Trim(m[1], "<>") + ">" + name[len(m[1]):]
	zone, _ := time.LoadLocationFromTZData(name, []byte(section+section+"\n"+rule+"\n")) // the file is well formed
	return zone
}

// LoadZone is NamedZone, but first tries the name as an abbreviation.
func LoadZone(name string) *time.Location {
	a, ok := Abbreviations()[strings.ToLower(name)]
	if !ok {
		return NamedZone(name)
	} else if a.zone != "" {
		return NamedZone(a.zone)
	}
	return time.FixedZone(a.Name, a.Seconds)
}

// Offset returns a zone's abbreviation and microseconds east at an instant.
func Offset(ts int64, zone *time.Location) (string, int64) {
	name, seconds := ToTime(ts).In(zone).Zone()
	return name, int64(seconds) * Second
}

// ToLocal returns the reading of a zone's clocks at an instant.
func ToLocal(ts int64, zone *time.Location) int64 {
	if IsInfinite(ts) {
		return ts
	}
	_, offset := Offset(ts, zone)
	return ts + offset
}

// FromLocal is the inverse of ToLocal. A skipped reading takes the offset from
// before the change, and a repeated one the offset from after it.
func FromLocal(local int64, zone *time.Location) (int64, error) {
	if IsInfinite(local) {
		return local, nil
	}
	_, offset := Offset(local+Day, zone)
	if _, actual := Offset(local-offset, zone); actual != offset {
		_, offset = Offset(local-Day, zone)
	}
	return checked(local-offset, true)
}

func checked(ts int64, ok bool) (int64, error) {
	if !ok || !ValidTimestamp(ts) {
		return 0, ErrRange("timestamp")
	}
	return ts, nil
}

// ZonedClock is a time of day with an offset, packed so that it sorts by
// universal time and then from east to west.
type ZonedClock int64

const (
	offsetBits = 18
	// MaxOffset bounds the seconds of a ZonedClock's offset, either way.
	MaxOffset = 16*3600 - 1
)

// NewZonedClock packs a time of day and its seconds east.
func NewZonedClock(clock, offset int64) ZonedClock {
	return ZonedClock((clock-offset*Second)<<offsetBits | (1<<(offsetBits-1)-offset)&(1<<offsetBits-1))
}

// Parts is the inverse of NewZonedClock.
func (z ZonedClock) Parts() (clock, offset int64) {
	offset = 1<<(offsetBits-1) - int64(z)&(1<<offsetBits-1)
	return int64(z)>>offsetBits + offset*Second, offset
}

// Append appends the text form.
func (z ZonedClock) Append(buf []byte) []byte {
	clock, offset := z.Parts()
	return appendOffset(AppendClock(buf, clock), offset)
}
