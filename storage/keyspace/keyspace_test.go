package keyspace

import (
	"bytes"
	"testing"
)

func TestRelationPrefixIsPartOfTheDataFormat(t *testing.T) {
	got := AppendRelationPrefix([]byte("kept"), 0x0a0b0c0d)
	if want := "kept\x02\x0a\x0b\x0c\x0d"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRelationsDoNotInterleave(t *testing.T) {
	lastKey := append(AppendRelationPrefix(nil, 255), 0xff, 0xff)
	if next := AppendRelationPrefix(nil, 256); bytes.Compare(lastKey, next) >= 0 {
		t.Errorf("key %x does not sort before the next relation's prefix %x", lastKey, next)
	}
}

func TestRelationOf(t *testing.T) {
	prefix := string(AppendRelationPrefix(nil, 7))
	for key, want := range map[string]string{prefix + "row": prefix, prefix: prefix, "\x02\x00": "\x02\x00", "": ""} {
		if got := RelationOf(key); got != want {
			t.Errorf("RelationOf(%q) = %q, want %q", key, got, want)
		}
	}
}

func TestIsCatalog(t *testing.T) {
	for first, want := range map[byte]bool{Records: false, Catalog: true, Relations: false} {
		if got := IsCatalog([]byte{first, Catalog}); got != want {
			t.Errorf("IsCatalog of a key that starts with %#x = %v", first, got)
		}
	}
}
