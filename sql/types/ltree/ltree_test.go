package ltree

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

func never() error { return nil }

// With labels of one letter, an lquery is a regular expression.
func TestQueryAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	items := [][2]string{
		{"a", "a"}, {"b|c", "[bc]"}, {"!a", "[^a]"}, {"*", ".*"}, {"*{1,2}", ".{1,2}"}, {"a{,2}", "a{0,2}"},
		{"!b{2,}", "[^b]{2,}"}, {"c{0}", ""},
	}
	for range 3000 {
		var written, labels []string
		expression := ""
		for range 1 + random.IntN(4) {
			it := items[random.IntN(len(items))]
			written = append(written, it[0])
			expression += it[1]
		}
		for range random.IntN(6) {
			labels = append(labels, string(rune('a'+random.IntN(3))))
		}
		q := pgerr.Must(ParseQuery(strings.Join(written, ".")))
		want := regexp.MustCompile("^" + expression + "$").MatchString(strings.Join(labels, ""))
		if got, err := q.Matches(Join(labels), never); got != want || err != nil {
			t.Fatalf("%v ~ %s gave %v, %v", labels, q, got, err)
		}
	}
}

func TestManyStarsNeedNoBacktracking(t *testing.T) {
	path := pgerr.Must(ParsePath(strings.Repeat("a.", 200) + "a"))
	q := pgerr.Must(ParseQuery(strings.Repeat("*.a.", 100) + "b"))
	if got, err := q.Matches(path, never); got || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	stop := errors.New("stop")
	if _, err := q.Matches(path, func() error { return stop }); !errors.Is(err, stop) {
		t.Errorf("an interruption gave %v", err)
	}
}

func TestTextQueryDepth(t *testing.T) {
	deepest := pgerr.Must(ParseTextQuery(strings.Repeat("a|", maxDepth) + "a")).String()
	if again, err := ParseTextQuery(deepest); err != nil || again.String() != deepest {
		t.Errorf("the deepest query does not read back: %v", err)
	}
	for _, start := range []string{"a|", "(", "!"} {
		if _, err := ParseTextQuery(strings.Repeat(start, maxDepth+1) + "a"); !pgerr.Is(err, pgerr.StatementTooComplex) {
			t.Errorf("%s repeated gave %v", start, err)
		}
	}
}
