package replica_test

import (
	"errors"
	"testing"
	"time"

	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/internal/cluster/replica/replicatest"
	"github.com/txdb/txdb/storage"
)

func TestBarrierShutsOutEarlierEpochs(t *testing.T) {
	r := replicatest.Start(t, 1).Replica
	for _, step := range []struct {
		action     string
		epoch, seq uint64
		want       error
	}{
		{"write", 1, 0, nil},
		{"write", 1, 1, nil},
		{"write", 1, 1, nil}, // a repeat
		{"read", 1, 1, nil},
		{"read", 1, 2, replica.ErrBehind},
		{"read", 2, 0, replica.ErrBehind},
		{"write", 2, 0, nil},
		{"write", 1, 2, replica.ErrStaleEpoch},
		{"read", 1, 1, replica.ErrStaleEpoch},
		{"read", 2, 0, nil},
	} {
		at := replica.Position{Epoch: step.epoch, Seq: step.seq}
		var err error
		if step.action == "write" {
			err = r.Submit(t.Context(), replica.NewWrite(at))
		} else {
			err = r.Read(at, func(*storage.Store) error { return nil })
		}
		if !errors.Is(err, step.want) {
			t.Fatalf("%s at %v gives %v, want %v", step.action, at, err, step.want)
		}
	}
}

func TestConfirmationHoldsOnlyForTheLeadersTerm(t *testing.T) {
	r := replicatest.Start(t, 1).Replica
	if err := r.Submit(t.Context(), replica.NewWrite(replica.Position{Epoch: 1})); err != nil {
		t.Fatal(err)
	}
	c := r.Confirm(time.Now())
	<-c.Done()
	if term := r.Status().Term; !c.Led(term) || c.Led(term-1) {
		t.Errorf("the confirmation is not for term %d alone", term)
	}
}
