package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"regexp"
)

var (
	releaseLine = regexp.MustCompile(`^# version (\S+)\n`)
	// A zone's line starts with its name, and a link's ends with it.
	zoneLine = regexp.MustCompile(`(?m)^(?:Z|L \S+) (\S+)`)
)

// writeZones packs the zones that the directory's tzdata.zi lists.
func writeZones(dir fs.FS) error {
	source, err := fs.ReadFile(dir, "tzdata.zi")
	if err != nil {
		return err
	}
	release := releaseLine.FindSubmatch(source)
	if release == nil {
		return errors.New("tzdata.zi does not start with its version")
	}
	zones := map[string][]byte{}
	for _, line := range zoneLine.FindAllSubmatch(source, -1) {
		name := string(line[1])
		zones[name], err = fs.ReadFile(dir, name)
		if err != nil {
			return err
		}
	}
	const target = "sql/types/datetime/zoneinfo/"
	version := append(bytes.Clone(release[1]), '\n')
	return errors.Join(writeArchive(target+"zones.zip", zones), os.WriteFile(target+"version.txt", version, 0o644))
}
