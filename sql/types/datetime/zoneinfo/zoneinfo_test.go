package zoneinfo

import (
	"strings"
	"testing"
	"time"
)

func TestEveryZoneLoads(t *testing.T) {
	if len(Names()) < 590 {
		t.Fatalf("there are only %d zones", len(Names()))
	}
	for _, name := range Names() {
		if zone := Find(strings.ToUpper(name)); zone.String() != name {
			t.Errorf("%s is found as %s", name, zone)
		}
	}
	for _, name := range []string{"", "Local", "localtime", "posixrules", "../UTC", "America"} {
		if Find(name) != nil {
			t.Errorf("%q is a zone", name)
		}
	}
}

func TestRulesAreRecent(t *testing.T) {
	_, offset := time.Date(2027, time.January, 15, 12, 0, 0, 0, time.UTC).In(Find("America/Vancouver")).Zone()
	if offset != -7*3600 {
		t.Errorf("under %s, Vancouver is at %d seconds in the winter of 2027", Version(), offset)
	}
}
