package datetime

import (
	"regexp"
	"strings"
	"time"

	"github.com/txdb/txdb/sql/types/datetime/zoneinfo"
)

// posixZone matches a rule such as EST5EDT,M3.2.0,M11.1.0. Its third group is the hours of the offset.
var posixZone = regexp.MustCompile(`^([A-Z]*|<[^>]*>)` + // the name of standard time
	`([-+]?)(\d{1,3})(?::([0-5]?\d))?(?::(\d\d))?` + // its offset
	`([A-Z]{3,}[-+\d:]*(?:,[MJ\d.]+(?:/[-+\d:]+)?){0,2})?$`) // the name, offset, start and end of daylight time

// maxZoneHours bounds the offset of a zone that is given as a number or a rule.
const maxZoneHours = 7 * 24

// NamedZone finds a zone by its IANA name or by a POSIX rule, whose offsets
// count westward. It returns nil if there is none.
func NamedZone(name string) *time.Location {
	if zone := zoneinfo.Find(name); zone != nil {
		return zone
	}
	name = strings.ToUpper(name)
	m := posixZone.FindStringSubmatch(name)
	if m == nil || atoi(m[3]) >= maxZoneHours {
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
	}
	if a.zone != "" {
		return NamedZone(a.zone)
	}
	return time.FixedZone(a.Name, a.Seconds)
}

// Offset returns a zone's abbreviation and microseconds east at an instant.
func Offset(ts int64, zone *time.Location) (string, int64) {
	if zone == time.UTC {
		return "UTC", 0
	}
	name, seconds := ToTime(ts).In(zone).Zone()
	return name, int64(seconds) * Second
}

// ToLocal returns the local time in a zone at an instant.
func ToLocal(ts int64, zone *time.Location) int64 {
	if IsInfinite(ts) {
		return ts
	}
	_, offset := Offset(ts, zone)
	return ts + offset
}

// FromLocal is the inverse of ToLocal. A local time that a change of offset skips takes the offset from before the
// change. One that occurs twice takes the offset from after it.
func FromLocal(local int64, zone *time.Location) (int64, error) {
	if IsInfinite(local) {
		return local, nil
	}
	_, offset := Offset(local+Day, zone)
	if _, actual := Offset(local-offset, zone); actual != offset {
		_, offset = Offset(local-Day, zone)
	}
	return checkTimestamp(local - offset)
}

func checkTimestamp(ts int64) (int64, error) {
	if !ValidTimestamp(ts) {
		return 0, ErrRange("timestamp")
	}
	return ts, nil
}
