// Package zoneinfo is txdb's copy of the IANA time zone database. It never reads
// the host's, as time.LoadLocation would, since stored keys depend on it. It is
// internal to txdb.
package zoneinfo

import (
	"archive/zip"
	_ "embed"
	"io/fs"
	"strings"
	"sync"
	"time"
)

// These files are written by internal/tools/tablegen.
var (
	//go:embed version.txt
	versionFile string
	//go:embed zones.zip
	packedZones string
)

// Version returns the database's release, such as 2026c.
func Version() string { return strings.TrimSpace(versionFile) }

var archive = sync.OnceValue(func() *zip.Reader {
	r, err := zip.NewReader(strings.NewReader(packedZones), int64(len(packedZones)))
	if err != nil {
		panic(err)
	}
	return r
})

// Names returns the names of all zones, in order.
func Names() (names []string) {
	for _, file := range archive().File {
		names = append(names, file.Name)
	}
	return names
}

var loaders = sync.OnceValue(func() map[string]func() *time.Location {
	byName := map[string]func() *time.Location{}
	for _, name := range Names() {
		byName[strings.ToLower(name)] = sync.OnceValue(func() *time.Location { return load(name) })
	}
	return byName
})

func load(name string) *time.Location {
	data, err := fs.ReadFile(archive(), name)
	if err != nil {
		panic(err)
	}
	zone, err := time.LoadLocationFromTZData(name, data)
	if err != nil {
		panic(err)
	}
	return zone
}

// Find returns the zone of a name, in any case, or nil.
func Find(name string) *time.Location {
	if loader := loaders()[strings.ToLower(name)]; loader != nil {
		return loader()
	}
	return nil
}
