package charset

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/transform"

	"github.com/txdb/txdb/sql/pgerr"
)

func TestCodesMayArriveInPieces(t *testing.T) {
	for name, text := range map[string]string{"GB18030": "a中😀é", "EUC_JP": "あｱ丂z", "SJIS": "表ｱ\\", "win-1251": "Иван"} {
		e, _ := Named(name)
		encoded, err := e.Encode(nil, text)
		if err != nil {
			t.Fatal(err)
		}
		decoded, err := io.ReadAll(transform.NewReader(iotest.OneByteReader(strings.NewReader(string(encoded))), e.Decoder()))
		if string(decoded) != text || err != nil {
			t.Errorf("%s gives %q, %v", name, decoded, err)
		}
	}
}

func TestTextBeforeABadCodeIsDelivered(t *testing.T) {
	e, _ := Named("SJIS")
	decoded, err := io.ReadAll(transform.NewReader(strings.NewReader("one\n\x82"), e.Decoder()))
	if string(decoded) != "one\n" || !pgerr.Is(err, pgerr.CharacterNotInRepertoire) {
		t.Errorf("got %q, %v", decoded, err)
	}
}

func TestEveryEncodingHasTables(t *testing.T) {
	for _, e := range All() {
		if len(e.decoding()) == 0 || len(e.encoding()) == 0 {
			t.Errorf("%s has an empty table", e.Name)
		}
	}
}
