package geometry

import (
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

func parseNumber(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, ErrSyntax
	}
	return n, nil
}

func appendNumber(buf []byte, n float64) []byte { return strconv.AppendFloat(buf, n, 'g', -1, 64) }

// checkTexts reads each text, and prints it after a trip through the binary form. An empty result stands for ErrSyntax.
func checkTexts[S Shape](t *testing.T, read func(*Reader) S, decode func(string) S, results map[string]string) {
	t.Helper()
	for text, want := range results {
		shape, err := Parse(text, parseNumber, read)
		var got string
		if err == nil {
			got = string(decode(shape.Encode()).AppendText(nil, appendNumber))
		}
		if got != want || err != nil && !errors.Is(err, ErrSyntax) {
			t.Errorf("%q: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestText(t *testing.T) {
	checkTexts(t, (*Reader).Point, DecodePoint, map[string]string{
		"1,2": "(1,2)", " ( -1.5 , 2 ) ": "(-1.5,2)", "": "", "(1,2": "", "1,2)": "", "((1,2))": "", "1 2": "",
	})
	checkTexts(t, (*Reader).Box, DecodeBox, map[string]string{
		"1,4,3,2": "(3,4),(1,2)", "(1,2,3,4)": "(3,4),(1,2)", "((1,2),(3,4))": "(3,4),(1,2)", "(NaN,1),(2,3)": "(NaN,3),(2,1)",
		"[(1,2),(3,4)]": "", "1,2,3": "", "((1,2),(3,4)": "",
	})
}

func TestReceivedBoxGetsItsCornersInOrder(t *testing.T) {
	got := ReceiveBox(Box{High: Point{1, 4}, Low: Point{3, 2}}.Encode())
	if want := (Box{Point{3, 4}, Point{1, 2}}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func raisedBy(f func()) (err error) {
	defer pgerr.Catch(&err)
	f()
	return nil
}

func TestArithmeticErrors(t *testing.T) {
	huge, tiny := Point{1e308, 0}, Point{1e-200, 0}
	for i, test := range []struct {
		f    func()
		want pgerr.Code
	}{
		{func() { huge.Add(huge) }, pgerr.NumericValueOutOfRange},
		{func() { tiny.Mul(tiny) }, pgerr.NumericValueOutOfRange},
		{func() { huge.Div(Point{}) }, pgerr.DivisionByZero},
	} {
		if err := raisedBy(test.f); !pgerr.Is(err, test.want) {
			t.Errorf("case %d: got %v, want %s", i, err, test.want)
		}
	}
}

func TestNearestPointOfABoxIsThePointClamped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() Point { return Point{float64(random.IntN(20)), float64(random.IntN(20))} }
	for range 1000 {
		b, p := NewBox(draw(), draw()), draw()
		want := Point{min(max(p.X, b.Low.X), b.High.X), min(max(p.Y, b.Low.Y), b.High.Y)}
		if got := b.NearestToPoint(p); got.Point != want || got.Distance != math.Hypot(p.X-want.X, p.Y-want.Y) {
			t.Fatalf("%v and %v: got %v, want %v", b, p, got, want)
		}
	}
}

func TestTextOfLinesAndOutlines(t *testing.T) {
	checkTexts(t, (*Reader).Segment, DecodeSegment, map[string]string{"3,4,1,2": "[(3,4),(1,2)]", "[(1,2)]": ""})
	checkTexts(t, (*Reader).Line, ReceiveLine, map[string]string{"{1,2,3}": "{1,2,3}", "(0,1),(1,3)": "{2,-1,1}", "{1,2}": ""})
	checkTexts(t, (*Reader).Path, ReceivePath, map[string]string{"[1,2,3,4]": "[(1,2),(3,4)]", "1,2": "((1,2))", "[]": "", "1,2,3": ""})
	checkTexts(t, (*Reader).Polygon, ReceivePolygon, map[string]string{"(1,2,3,4)": "((1,2),(3,4))", "[1,2,3,4]": ""})
	checkTexts(t, (*Reader).Circle, ReceiveCircle, map[string]string{"1,2,3": "<(1,2),3>", "((1,2),3)": "<(1,2),3>", "<(1,2),-3>": ""})
}

func TestMalformedBinaryPathsAreRefused(t *testing.T) {
	whole := Path{Points: []Point{{1, 2}, {3, 4}}}.Encode()
	for size := range len(whole) {
		if err := raisedBy(func() { ReceivePath(whole[:size]) }); !pgerr.Is(err, pgerr.ProtocolViolation) {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
	for _, data := range []string{whole + "x", "\x00\x00\x00\x00\x00", "\x00\xff\xff\xff\xff", "\x00\x7f\xff\xff\xff"} {
		if err := raisedBy(func() { ReceivePath(data) }); !pgerr.Is(err, pgerr.InvalidBinaryRepresentation) {
			t.Errorf("%q: got %v", data, err)
		}
	}
}

func TestPolygonsOfBoxesAgreeWithTheBoxes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() Box {
		low := Point{float64(random.IntN(6)), float64(random.IntN(6))}
		return Box{low.Add(Point{float64(1 + random.IntN(5)), float64(1 + random.IntN(5))}), low}
	}
	for range 1000 {
		a, b := draw(), draw()
		p, q := a.Polygon(), b.Polygon()
		got := [...]bool{p.Overlaps(q, func() {}), p.Contains(q, func() {}), p.Same(q, func() {}), p.ContainsPoint(b.Low)}
		if want := [...]bool{a.Overlaps(b), a.Contains(b), a.Same(b), a.ContainsPoint(b.Low)}; got != want {
			t.Fatalf("%v and %v: got %v, want %v", a, b, got, want)
		}
	}
}

func TestConcavePolygonLacksWhatSpansItsNotch(t *testing.T) {
	notched := Polygon{{0, 0}, {0, 4}, {2, 2}, {4, 4}, {4, 0}}
	if notched.Contains(Polygon{{0, 4}, {4, 4}, {2, 0}}, func() {}) || !notched.Contains(Polygon{{0, 2}, {4, 2}, {2, 0}}, func() {}) {
		t.Error("only the triangle below the notch is inside")
	}
}
