// Command licences copies the licences of all that a Go program links into a
// directory, for "make dist". It fails if a module has none.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|copyright|notice|patents)(\.(txt|md|postgresql))?$`)
	// C code that a module bundles often has its licence only at the top of its files.
	cNotice = regexp.MustCompile(`(?s)/\*.*?\*/`)
	cGrant  = regexp.MustCompile(`Redistribution and use|Permission to use|licensed under`)
)

type linked struct {
	ImportPath, Dir, Root string
	CFiles                []string
	Module                *struct {
		Path, Dir string
		Main      bool
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: licences PACKAGE DIRECTORY")
	}
	if err := collect(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func collect(program, out string) error {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,Root,CFiles,Module", program)
	list.Stderr = os.Stderr
	listing, err := list.Output()
	for packages := json.NewDecoder(bytes.NewReader(listing)); err == nil && packages.More(); {
		var p linked
		err = packages.Decode(&p)
		switch {
		case err != nil:
		case p.Module == nil:
			// Some systems package Go's licence elsewhere, so its absence is no error.
			_, err = p.copyLicences(p.Root, filepath.Join(out, "go"))
		case !p.Module.Main:
			var found bool
			found, err = p.copyLicences(p.Module.Dir, filepath.Join(out, p.Module.Path))
			if err == nil && !found {
				err = fmt.Errorf("%s has no licence file", p.ImportPath)
			}
		}
	}
	return err
}

// copyLicences looks from the package's directory up to root.
func (p linked) copyLicences(root, out string) (found bool, err error) {
	save := func(path string, text []byte) error {
		path = filepath.Join(out, strings.TrimPrefix(path, root))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		return os.WriteFile(path, text, 0o644)
	}
	for dir := p.Dir; len(dir) >= len(root); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return false, err
		}
		for _, e := range entries {
			if e.IsDir() || !licenceName.MatchString(e.Name()) {
				continue
			}
			text, err := os.ReadFile(filepath.Join(dir, e.Name()))
			if err == nil {
				found = true
				err = save(filepath.Join(dir, e.Name()), text)
			}
			if err != nil {
				return false, err
			}
		}
	}
	notices, err := p.cNotices()
	if notices != nil {
		err = save(filepath.Join(p.Dir, "C-NOTICES"), []byte(strings.Join(notices, "\n\n")+"\n"))
	}
	return found, err
}

func (p linked) cNotices() (notices []string, err error) {
	for _, name := range p.CFiles {
		source, err := os.ReadFile(filepath.Join(p.Dir, name))
		if err != nil {
			return nil, err
		}
		for _, comment := range cNotice.FindAllString(string(source), 3) {
			if cGrant.MatchString(comment) && !slices.Contains(notices, comment) {
				notices = append(notices, comment)
			}
		}
	}
	return notices, nil
}
