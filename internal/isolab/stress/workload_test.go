package stress

import (
	"reflect"
	"testing"
)

// The checker needs every element of a key to be unique.
func TestWorkloadIsRepeatableAndAppendsUniqueElements(t *testing.T) {
	first, second := newWorkload(7, 8), newWorkload(7, 8)
	appended := map[statement]bool{}
	for range 1000 {
		p := first.plan()
		if again := second.plan(); !reflect.DeepEqual(p, again) {
			t.Fatalf("one seed gave %v and %v", p, again)
		}
		for _, s := range p.statements {
			if s.kind != appendToKey {
				continue
			}
			if appended[s] {
				t.Fatalf("%d is appended to key %d twice", s.element, s.key)
			}
			appended[s] = true
		}
	}
	if len(appended) <= 2*appendsPerGroup {
		t.Errorf("%d appends are too few to replace a group", len(appended))
	}
}
