package txdb_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	markdownLink = regexp.MustCompile(`\[([^\]]*)\]\(([^)#\s]*)(?:#([^)\s]*))?\)`)
	codeName     = regexp.MustCompile("`(\\w+)`")
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

func hasAnchor(page, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func declares(source, name string) bool {
	return regexp.MustCompile(`(?m)^(func (\([^)]*\) )?|type |var )` + name + `\b`).MatchString(source)
}

// Every link in the docs leads to a file and a heading that exist. A link to a Go file
// whose text names something in backticks leads to the file that declares it.
func TestLinksInTheDocs(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	for _, page := range append(pages, "README.md", "CONTRIBUTING.md", "CHANGELOG.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range markdownLink.FindAllStringSubmatch(string(text), -1) {
			checkLink(t, page, link[1], link[2], link[3])
		}
	}
}

func checkLink(t *testing.T, page, label, target, anchor string) {
	if strings.Contains(target, "://") {
		return
	}
	path := page
	if target != "" {
		path = filepath.Join(filepath.Dir(page), target)
	}
	if _, err := os.Stat(path); err != nil {
		t.Errorf("%s: %v", page, err)
		return
	}
	content, _ := os.ReadFile(path) // a folder has none
	if anchor != "" && !hasAnchor(string(content), anchor) {
		t.Errorf("%s: %s has no heading for #%s", page, path, anchor)
	}
	for _, name := range codeName.FindAllStringSubmatch(label, -1) {
		if strings.HasSuffix(path, ".go") && !declares(string(content), name[1]) {
			t.Errorf("%s: %s does not declare %s", page, path, name[1])
		}
	}
}
