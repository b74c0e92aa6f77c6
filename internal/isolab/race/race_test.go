package race

import (
	"fmt"
	"testing"
)

func TestNameActors(t *testing.T) {
	for want, commands := range map[string][]string{
		"ann bob ":           {"python buy.py ann", "python buy.py bob"},
		"actor1 actor2 pay ": {"./buy 1", "./buy 2", "./pay 1"},
		"Zoë bob ":           {"curl -d 'who=Zoë' localhost", "curl -d 'who=bob' localhost"},
	} {
		got := ""
		for _, a := range NameActors(commands) {
			got += a.Name + " "
		}
		if got != want {
			t.Errorf("%q are named %q", commands, got)
		}
	}
}

func TestOrderReadsBack(t *testing.T) {
	actors := NameActors([]string{"ann", "bob"})
	schedule, err := parseOrder("ann, bob/2  bob", actors)
	if got := formatSchedule(schedule, actors); err != nil || got != "ann bob/2 bob" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, order := range []string{"eve", "ann/0", "ann/x"} {
		if _, err := parseOrder(order, actors); fmt.Sprint(err) != fmt.Sprintf("--order names %q, but the actors are ann, bob", order) {
			t.Errorf("%s gives %v", order, err)
		}
	}
}
