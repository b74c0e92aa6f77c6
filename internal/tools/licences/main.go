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

// linked is a package as "go list -json" describes it.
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

// collect copies the licences of every package that the program links into the directory out.
func collect(program, out string) error {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,Root,CFiles,Module", program)
	list.Stderr = os.Stderr
	listing, err := list.Output()
	if err != nil {
		return err
	}
	packages := json.NewDecoder(bytes.NewReader(listing))
	for packages.More() {
		var p linked
		if err := packages.Decode(&p); err != nil {
			return err
		}
		if err := p.collect(out); err != nil {
			return err
		}
	}
	return nil
}

func (p linked) collect(out string) error {
	if p.Module == nil {
		// This is the standard library. Some systems package Go's licence elsewhere, so its absence is no error.
		_, err := p.copyLicences(p.Root, filepath.Join(out, "go"))
		return err
	}
	if p.Module.Main {
		return nil
	}
	found, err := p.copyLicences(p.Module.Dir, filepath.Join(out, p.Module.Path))
	if err == nil && !found {
		return fmt.Errorf("%s has no licence file", p.ImportPath)
	}
	return err
}

// copyLicences copies the licence files from the package's directory and its parents up to root,
// and the notices of its C files. It reports whether there was a licence file.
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
			if err != nil {
				return false, err
			}
			if err := save(filepath.Join(dir, e.Name()), text); err != nil {
				return false, err
			}
			found = true
		}
	}
	notices, err := p.cNotices()
	if notices != nil {
		err = save(filepath.Join(p.Dir, "C-NOTICES"), []byte(strings.Join(notices, "\n\n")+"\n"))
	}
	return found, err
}

// cNotices returns the distinct licence comments at the top of the package's C files.
func (p linked) cNotices() (notices []string, err error) {
	const leadingComments = 3
	for _, name := range p.CFiles {
		source, err := os.ReadFile(filepath.Join(p.Dir, name))
		if err != nil {
			return nil, err
		}
		for _, comment := range cNotice.FindAllString(string(source), leadingComments) {
			if cGrant.MatchString(comment) && !slices.Contains(notices, comment) {
				notices = append(notices, comment)
			}
		}
	}
	return notices, nil
}
