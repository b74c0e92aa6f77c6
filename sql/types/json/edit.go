package json

// The methods of this file return changed copies of arrays and objects.

// AsArray wraps anything but an array in an array of one element.
func (b Binary) AsArray() Binary {
	if b.Kind() == Array {
		return b
	}
	return EmptyArray.Insert(0, b)
}

// splice replaces the items from one index up to, and without, another by a single item.
func (b Binary) splice(from, to int, key string, item Binary) Binary {
	result := startAfter(make([]byte, 0, len(b)+len(key)+len(item)), b.Kind())
	result.addRange(b, 0, from)
	result.Add(key, item)
	result.addRange(b, to, b.Len())
	return result.Binary()
}

// Replace changes an array's element, or the value of an object's member.
func (b Binary) Replace(i int, item Binary) Binary { return b.splice(i, i+1, b.Key(i), item) }

// Step leads from an array or object to one of its items.
type Step struct {
	Container Binary
	Index     int
}

// ReplaceAt returns the first container of a path with the item at its end changed. It copies each byte once.
func ReplaceAt(path []Step, item Binary) Binary {
	if len(path) == 0 {
		return item
	}
	return Binary(appendReplaced(make([]byte, 0, len(path[0].Container)+len(item)), path, item))
}

func appendReplaced(buf []byte, path []Step, item Binary) []byte {
	if len(path) == 0 {
		return append(buf, item...)
	}
	container, i := path[0].Container, path[0].Index
	result := startAfter(buf, container.Kind())
	result.addRange(container, 0, i)
	result.addKey(container.Key(i))
	result.buf = appendReplaced(result.buf, path[1:], item)
	result.endPart()
	result.addRange(container, i+1, container.Len())
	return result.finish()
}

// Insert adds an element to an array. If i is past the end, nulls fill the gap.
func (b Binary) Insert(i int, item Binary) Binary {
	if i <= b.Len() {
		return b.splice(i, i, "", item)
	}
	result := NewBuilder(Array)
	result.addRange(b, 0, b.Len())
	for range i - b.Len() {
		result.Add("", NullValue)
	}
	result.Add("", item)
	return result.Binary()
}

// Set gives an object a member, in place of any of that name.
func (b Binary) Set(key string, item Binary) Binary {
	i, found := b.search(key)
	if found {
		return b.Replace(i, item)
	}
	return b.splice(i, i, key, item)
}

// Without removes the items whose indexes match.
func (b Binary) Without(matches func(i int) bool) Binary {
	result := NewBuilder(b.Kind())
	for i := range b.Len() {
		if !matches(i) {
			result.Add(b.Key(i), b.At(i))
		}
	}
	return result.Binary()
}

// Concat merges two objects, where the second one's members win, or else joins two values as arrays.
func (b Binary) Concat(other Binary) Binary {
	if b.Kind() != Object || other.Kind() != Object {
		result := NewBuilder(Array)
		for _, array := range []Binary{b.AsArray(), other.AsArray()} {
			result.addRange(array, 0, array.Len())
		}
		return result.Binary()
	}
	result := NewBuilder(Object)
	next := 0 // the first member of b that has been neither copied nor replaced
	for i := range other.Len() {
		before, replaces := b.search(other.Key(i))
		result.addRange(b, next, before)
		result.Add(other.Key(i), other.At(i))
		next = before
		if replaces {
			next++
		}
	}
	result.addRange(b, next, b.Len())
	return result.Binary()
}
