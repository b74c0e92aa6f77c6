package json

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/txdb/txdb/sql/pgerr"
)

func binary(text string) Binary { return pgerr.Must(ParseBinary(text)) }

func TestBinaryFormIsFixed(t *testing.T) {
	for text, want := range map[string]string{
		`null`: "806e756c6c", `"a"`: "8161", `1.50`: "82312e3530", `true`: "8374727565", `[]`: "84", `{}`: "85",
		`[1, ""]`:   "8c8231810304",
		`{"k": []}`: "8d6b840203",
	} {
		if got := fmt.Sprintf("%x", string(binary(text))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
		if Load(text) != binary(text) || Load(string(binary(text))) != binary(text) {
			t.Errorf("%s: its two stored forms load differently", text)
		}
	}
}

// TestOffsetWidths crosses the sizes at which an offset needs another byte.
func TestOffsetWidths(t *testing.T) {
	for _, edge := range []int{1 << 8, 1 << 16} {
		for size := edge - 12; size < edge+2; size++ {
			text := `{"": "` + strings.Repeat("x", size) + `", "z": [1]}`
			if b := binary(text); b.String() != text || b.At(b.Find("z")).At(0).Text() != "1" {
				t.Errorf("a string of %d bytes does not read back", size)
			}
		}
	}
}

func TestSetKeepsKeysInOrder(t *testing.T) {
	const keys = 300
	object := EmptyObject
	for i := range keys {
		key := strconv.Itoa(i * 7 % keys)
		object = object.Set(key, NewString(key))
	}
	if object != binary(object.String()) {
		t.Error("the object is not canonical")
	}
	for i := range keys {
		if at := object.Find(strconv.Itoa(i)); at != i {
			t.Errorf("key %d is at %d", i, at)
		}
	}
}

func TestCheckRefusesDeepEdit(t *testing.T) {
	deepest := binary(strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth))
	if err := deepest.Check(); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if err := EmptyObject.Set("a", deepest).Check(); !pgerr.Is(err, pgerr.StatementTooComplex) {
		t.Errorf("past the limit: got %v", err)
	}
}
