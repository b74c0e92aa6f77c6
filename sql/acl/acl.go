// Package acl holds access control lists: who granted which privileges to whom.
// It is internal to txdb.
package acl

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// Privileges is a set of privileges. Its bits are stored, and are PostgreSQL's.
type Privileges uint16

// The privileges.
const (
	Insert Privileges = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	Trigger
	Execute
	Usage
	Create
	Temporary
	Connect
	Set
	AlterSystem
	Maintain
)

// The privileges that each kind of object has.
const (
	OnColumn   = Insert | Select | Update | References
	OnTable    = OnColumn | Delete | Truncate | Trigger | Maintain
	OnSequence = Select | Update | Usage
	OnSchema   = Usage | Create
	OnDatabase = Create | Temporary | Connect
)

const letters = "arwdDxtXUCTcsAm"

var names = []string{"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "EXECUTE",
	"USAGE", "CREATE", "TEMPORARY", "CONNECT", "SET", "ALTER SYSTEM", "MAINTAIN"}

// Named returns the privilege of that name, in any case, or none.
func Named(name string) Privileges {
	name = strings.ToUpper(name)
	if name == "TEMP" {
		return Temporary
	}
	return bit(slices.Index(names, name))
}

// Lettered returns the privilege that a letter of an aclitem stands for, or none.
func Lettered(letter rune) Privileges { return bit(strings.IndexRune(letters, letter)) }

func bit(i int) Privileges {
	if i < 0 {
		return 0
	}
	return 1 << i
}

// Name names the first privilege of the set.
func (p Privileges) Name() string { return names[bits.TrailingZeros16(uint16(p))] }

// Each yields the privileges one by one.
func (p Privileges) Each() iter.Seq[Privileges] {
	return func(yield func(Privileges) bool) {
		for rest := p; rest != 0 && yield(rest&-rest); rest &= rest - 1 {
		}
	}
}

// Public is the grantee that stands for every role.
const Public = 0

// Item is what one role granted to another.
type Item struct {
	Grantee   uint32     `json:"grantee"`
	Grantor   uint32     `json:"grantor"`
	Held      Privileges `json:"held"`
	Grantable Privileges `json:"grantable,omitempty"`
}

// Letters spells the item's privileges as an aclitem does.
func (item Item) Letters() string {
	var text []byte
	for p := range item.Held.Each() {
		text = append(text, letters[bits.TrailingZeros16(uint16(p))])
		if item.Grantable&p != 0 {
			text = append(text, '*')
		}
	}
	return string(text)
}

// List has at most one item for a grantee and a grantor. It is never changed in place.
type List []Item

// Initial returns the list of an object on which nothing was granted or revoked.
func Initial(owner uint32, all, public Privileges) List {
	return List{}.With(Item{Grantee: Public, Grantor: owner, Held: public}).With(Item{Grantee: owner, Grantor: owner, Held: all})
}

func (l List) index(of Item) int {
	return slices.IndexFunc(l, func(item Item) bool { return item.Grantee == of.Grantee && item.Grantor == of.Grantor })
}

// With returns the list after a grant.
func (l List) With(grant Item) List {
	l = append(List{}, l...)
	if i := l.index(grant); i >= 0 {
		l[i].Held |= grant.Held
		l[i].Grantable |= grant.Grantable
	} else if grant.Held != 0 {
		l = append(l, grant)
	}
	return l
}

// Without returns the list after a revocation, and the grant options that it took.
func (l List) Without(grant Item) (_ List, options Privileges) {
	l = append(List{}, l...)
	i := l.index(grant)
	if i < 0 {
		return l, 0
	}
	options = l[i].Grantable & (grant.Held | grant.Grantable)
	l[i].Grantable &^= options
	l[i].Held &^= grant.Held
	if l[i].Held == 0 {
		l = slices.Delete(l, i, i+1)
	}
	return l, options
}

// Reassigned returns the list with one role in place of another.
func (l List) Reassigned(from, to uint32) List {
	result := l[:0:0]
	for _, item := range l {
		if item.Grantee == from {
			item.Grantee = to
		}
		if item.Grantor == from {
			item.Grantor = to
		}
		result = result.With(item)
	}
	return result
}

// Granted returns what the list gives to everyone and to the given roles.
func (l List) Granted(roles []uint32) (held, grantable Privileges) {
	for _, item := range l {
		if item.Grantee == Public || slices.Contains(roles, item.Grantee) {
			held = held | item.Held
			grantable = grantable | item.Grantable
		}
	}
	return held, grantable
}

// Roles returns the grantees and grantors, with repeats.
func (l List) Roles() (roles []uint32) {
	for _, item := range l {
		roles = append(roles, item.Grantee, item.Grantor)
	}
	return roles
}
