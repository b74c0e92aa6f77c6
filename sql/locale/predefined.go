package locale

import (
	"strings"
	"sync"
)

// Predefined is a collation that every database has in pg_catalog.
type Predefined struct {
	*Collation
	// Definition is zero for Default.
	Definition Definition
}

type predefinedSet struct {
	all    []Predefined
	byName map[string]Predefined
	byOID  map[uint32]Predefined
}

func (s *predefinedSet) add(p Predefined) {
	s.all = append(s.all, p)
	s.byName[p.Name] = p
	s.byOID[p.OID] = p
}

// define leaves out a collation whose order txdb lacks.
func (s *predefinedSet) define(oid uint32, name string, d Definition) {
	if c, err := d.Collator(); err == nil {
		s.add(Predefined{NewCollation(oid, name, name, c), d})
	}
}

func libcDefinition(name string) Definition {
	return Definition{Provider: Libc, Collate: name, Ctype: name}
}

// firstLocaleOID starts the OIDs that PostgreSQL does not fix.
const firstLocaleOID = 10100

var predefined = sync.OnceValue(func() *predefinedSet {
	s := &predefinedSet{byName: map[string]Predefined{}, byOID: map[uint32]Predefined{}}
	s.add(Predefined{Collation: Default})
	s.add(Predefined{CollationC, libcDefinition("C")})
	s.define(951, "POSIX", libcDefinition("POSIX"))
	s.define(962, "ucs_basic", Definition{Provider: Builtin, Locale: "C"})
	s.define(963, "unicode", Definition{Provider: ICU, Locale: "und"})
	s.define(811, "pg_c_utf8", Definition{Provider: Builtin, Locale: UnicodeLocale})
	s.define(6411, "pg_unicode_fast", Definition{Provider: Builtin, Locale: "PG_UNICODE_FAST"})
	s.define(firstLocaleOID-1, "C.utf8", libcDefinition("C.utf8"))
	for i, tag := range strings.Fields(localesFile) {
		oid := firstLocaleOID + 3*uint32(i)
		s.define(oid, tag+"-x-icu", Definition{Provider: ICU, Locale: tag})
		if name := strings.Replace(tag, "-", "_", 1); libcName.MatchString(name) {
			s.define(oid+1, name, libcDefinition(name+".utf8"))
			s.define(oid+2, name+".utf8", libcDefinition(name+".utf8"))
		}
	}
	return s
})

// AllPredefined returns the predefined collations. The slice must not be modified.
func AllPredefined() []Predefined { return predefined().all }

// PredefinedNamed returns a predefined collation, whose Collation is nil if there is none.
// It also takes the spelling of the BSDs and macOS, as in en_US.UTF-8.
func PredefinedNamed(name string) Predefined {
	if stem, found := strings.CutSuffix(name, ".UTF-8"); found {
		name = stem + ".utf8"
	}
	return predefined().byName[name]
}

// PredefinedWithOID returns a predefined collation, whose Collation is nil if there is none.
func PredefinedWithOID(oid uint32) Predefined { return predefined().byOID[oid] }
