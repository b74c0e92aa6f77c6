package catalog

import "iter"

// Tables yields the stored tables of all databases, apart from temporary ones.
func (s *Snapshot) Tables() iter.Seq[*Relation] {
	return func(yield func(*Relation) bool) {
		s.objects.Scan(func(_ OID, object Object) bool {
			r, ok := object.(*Relation)
			return !ok || r.FileNode == 0 || r.Temporary || yield(r)
		})
	}
}
