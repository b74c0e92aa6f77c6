package progress

import (
	"strings"
	"testing"
	"time"
)

func TestALogGetsLinesAndATerminalOneThatIsRedrawn(t *testing.T) {
	for width, want := range map[int]string{0: "read 1 rows\n", 7: "\rread 1" + eraseToEnd + "\r" + eraseToEnd} {
		var out strings.Builder
		line := &Line{out: &out, width: width}
		line.Update("read %d rows", 1)
		line.next = line.next.Add(time.Hour) // so that the next update is too soon, however slow the test is
		line.Update("read %d rows", 2)
		line.Clear()
		if out.String() != want {
			t.Errorf("at width %d: got %q, want %q", width, out.String(), want)
		}
	}
}
