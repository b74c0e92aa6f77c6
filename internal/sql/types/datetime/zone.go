package datetime

import (
	"path"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must not depend on the host
)

// abbreviations gives minutes east of Greenwich.
var abbreviations = map[string]int{
	"z": 0, "zulu": 0, "utc": 0, "gmt": 0, "wet": 0, "bst": 60, "cet": 60, "met": 60, "cest": 120, "eet": 120, "eest": 180,
	"msk": 180, "hkt": 480, "jst": 540, "kst": 540, "aest": 600, "aedt": 660, "nzst": 720, "nzdt": 780, "ast": -240, "adt": -180,
	"est": -300, "edt": -240, "cst": -360, "cdt": -300, "mst": -420, "mdt": -360, "pst": -480, "pdt": -420, "hst": -600,
}

var (
	loadedZones sync.Map
	posixZone   = regexp.MustCompile(`^(?:[A-Za-z]*|<[^>]*>)([-+]?)(\d{1,2})(?::(\d\d))?(?::(\d\d))?$`)
	zoneWord    = regexp.MustCompile(`[a-z]+`)
)

// LoadZone finds a zone by name, by abbreviation, or by a POSIX offset, which
// counts westward. It returns nil if there is none.
func LoadZone(name string) *time.Location {
	lower := strings.ToLower(name)
	if zone, ok := loadedZones.Load(lower); ok {
		return zone.(*time.Location)
	}
	if minutes, ok := abbreviations[lower]; ok {
		return time.FixedZone(strings.ToUpper(name), minutes*60)
	}
	titled := zoneWord.ReplaceAllStringFunc(lower, func(w string) string { return strings.ToUpper(w[:1]) + w[1:] })
	for _, spelling := range []string{name, titled, strings.ToUpper(name)} {
		if zone, err := time.LoadLocation(spelling); err == nil && path.Clean(name) == name && lower != "local" {
			loadedZones.Store(lower, zone)
			return zone
		}
	}
	if m := posixZone.FindStringSubmatch(name); m != nil {
		return time.FixedZone(strings.ToUpper(name), -offsetSeconds(m[1], m[2], m[3], m[4]))
	}
	return nil
}

func offsetSeconds(sign, hours, minutes, seconds string) int {
	return atoi(sign+"1") * (atoi(hours)*3600 + atoi(minutes)*60 + atoi(seconds))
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
