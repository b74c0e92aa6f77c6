package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPasswordFile(t *testing.T) {
	for content, want := range map[string]string{
		"p w": "p w", "p w\n": "p w", "p w\r\n\r\n": "p w", "\ufeffp w\r\n": "p w", "\xff\xfep\x00 \x00w\x00\r\x00\n\x00": "p w",
		"\n": "is empty", "p\nw\n": "more than one line", "p\xe4ss": "not UTF-8",
	} {
		path := filepath.Join(t.TempDir(), "password")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readPassword(path); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %q, %v; want %q", content, got, err, want)
		}
	}
}
