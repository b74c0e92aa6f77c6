package mvcc

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/txdb/txdb/storage"
	"github.com/txdb/txdb/storage/keyspace"
)

// Stored is a version in the form that a store keeps it in.
type Stored struct {
	Key   []byte
	Stamp Timestamp
	Value []byte
}

// Change returns the version's content, or nil if it is malformed.
func (s Stored) Change() Change {
	c := Change(s.Value)
	if len(c) > spillTagLen && c[0] == spilledFlag {
		c = c[spillTagLen:]
	}
	if len(c) < headerLen || c[0]&spilledFlag != 0 || c.Kind() > Deleted {
		return nil
	}
	return c
}

// Shard returns the shard of dir that the version belongs on. It fails if the version,
// which may come from a backup, is malformed.
func (s Stored) Shard(dir *storage.Dir) (int, error) {
	versioned := len(s.Key) >= keyspace.RelationPrefixLen && keyspace.Catalog <= s.Key[0] && s.Key[0] <= keyspace.Feed
	c := s.Change()
	if !versioned || c == nil || c.Place() < 0 || c.Place() >= storage.Places {
		return 0, fmt.Errorf("the version of key %.40x is malformed", s.Key)
	}
	return dir.ShardOf(int(c.Place())), nil
}

// Export visits, in the order of one store, the versions under prefix that a copy
// of several needs: those of the running spills, and the live ones that a snapshot
// at the given time sees. The bytes are valid only during the call.
func Export(stores []*storage.Frozen, spills *Spills, at Timestamp, prefix []byte, visit func(Stored) error) (err error) {
	var its []storage.Iterator
	defer func() {
		for _, it := range its {
			err = errors.Join(err, it.Close())
		}
	}()
	for _, store := range stores {
		it, err := store.Range(prefix, storage.PrefixEnd(prefix))
		if err != nil {
			return err
		}
		its = append(its, it)
		it.First()
	}
	d := decoder{spills: spills}
	for err == nil {
		it, key, stamp := leastVersion(its)
		if it == nil {
			break
		}
		v := d.decode(stamp, it.Value())
		switch {
		case v.Change == nil || v.Commit > at:
			it.Next()
		case v.Spill != nil:
			err = visit(Stored{key, v.Stamp, it.Value()})
			it.Next()
		default:
			if v.Live() {
				err = visit(Stored{key, v.Commit, v.Change})
			}
			it.NextPrefix()
		}
	}
	return err
}

// leastVersion returns the iterator whose version comes first, or nil.
func leastVersion(its []storage.Iterator) (least storage.Iterator, key []byte, stamp uint64) {
	for _, it := range its {
		if !it.Valid() {
			continue
		}
		k, s := storage.SplitVersioned(it.Key())
		if order := bytes.Compare(k, key); least == nil || order < 0 || order == 0 && s > stamp {
			least = it
			key = k
			stamp = s
		}
	}
	return least, key, stamp
}
