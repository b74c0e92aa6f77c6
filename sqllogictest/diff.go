package sqllogictest

import "fmt"

// diff shows the lines between the common start and the common end.
func diff(want, got []string) string {
	const most = 20 // lines on each side
	start := 0
	for start < min(len(want), len(got)) && want[start] == got[start] {
		start++
	}
	for min(len(want), len(got)) > start && want[len(want)-1] == got[len(got)-1] {
		want = want[:len(want)-1]
		got = got[:len(got)-1]
	}
	text := fmt.Sprintf("results differ from line %d (- expected, + actual)", start+1)
	for i, lines := range [][]string{want[start:], got[start:]} {
		for _, line := range lines[:min(len(lines), most)] {
			text += fmt.Sprintf("\n%c %s", "-+"[i], line)
		}
		if len(lines) > most {
			text += fmt.Sprintf("\n%c ... and %d more", "-+"[i], len(lines)-most)
		}
	}
	return text
}
