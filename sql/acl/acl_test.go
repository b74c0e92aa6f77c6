package acl

import "testing"

const owner, ann, bob = 10, 20, 30

func TestGrantAndRevoke(t *testing.T) {
	initial := Initial(owner, OnTable, 0)
	list := initial.With(Item{Grantee: ann, Grantor: owner, Held: Select | Update, Grantable: Select})
	list = list.With(Item{Grantee: Public, Grantor: owner, Held: Insert})
	if len(initial) != 1 {
		t.Errorf("a grant changed the earlier list to %v", initial)
	}
	if held, grantable := list.Granted([]uint32{ann}); held != Select|Update|Insert || grantable != Select {
		t.Errorf("ann holds %b and may grant %b", held, grantable)
	}
	if letters := list[1].Letters(); letters != "r*w" {
		t.Errorf("got %s", letters)
	}
	list, lostOptions := list.Without(Item{Grantee: ann, Grantor: owner, Held: Select | Update})
	if len(list) != 2 || lostOptions != Select {
		t.Errorf("after the revocation: %v, with the options %b lost", list, lostOptions)
	}
}

func TestReassignedMergesItems(t *testing.T) {
	list := List{{Grantee: ann, Grantor: owner, Held: Select}, {Grantee: bob, Grantor: owner, Held: Insert}}.Reassigned(ann, bob)
	if len(list) != 1 || list[0].Held != Select|Insert {
		t.Errorf("got %v", list)
	}
}

func TestNames(t *testing.T) {
	for p := range (OnTable | OnDatabase | OnSchema).Each() {
		if letter := rune(Item{Held: p}.Letters()[0]); Named(p.Name()) != p || Lettered(letter) != p {
			t.Errorf("%s is not found by its name or letter", p.Name())
		}
	}
}
