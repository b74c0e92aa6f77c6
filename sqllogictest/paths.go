package sqllogictest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// findFiles returns a report with an empty result for each file to run. It leaves out those that skip matches, unless that is nil.
func findFiles(patterns []string, skip *regexp.Regexp) (report Report, _ error) {
	for _, pattern := range patterns {
		roots, err := expandGlob(pattern)
		if err != nil {
			return nil, err
		}
		before := len(report)
		for _, root := range roots {
			report, err = appendScripts(report, root)
			if err != nil {
				return nil, err
			}
		}
		if len(report) == before {
			return nil, fmt.Errorf("%s holds no .test or .slt files", pattern)
		}
	}
	seen := map[string]bool{}
	report = slices.DeleteFunc(report, func(file *FileResult) bool {
		path := filepath.Clean(file.Path)
		isRepeat := seen[path]
		seen[path] = true
		return isRepeat || skip != nil && skip.MatchString(path)
	})
	if len(report) == 0 {
		return nil, errors.New("no files to run")
	}
	return report, nil
}

// expandGlob returns the path itself if it exists, and else those that it matches.
func expandGlob(path string) ([]string, error) {
	_, missing := os.Stat(path)
	if missing == nil {
		return []string{path}, nil
	}
	matches, err := doublestar.FilepathGlob(path)
	if err == nil && len(matches) == 0 {
		return nil, missing
	}
	return matches, err
}

// appendScripts adds a file, or the scripts under a directory.
func appendScripts(report Report, root string) (Report, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return append(report, &FileResult{Path: root}), nil
	}
	// The trailing separator makes the walk follow a root that is a link.
	err = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if ext := filepath.Ext(path); err == nil && !entry.IsDir() && (ext == ".test" || ext == ".slt") {
			report = append(report, &FileResult{Path: path})
		}
		return err
	})
	return report, err
}
