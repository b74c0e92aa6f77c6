package link

import (
	"testing"

	"github.com/txdb/txdb/internal/cluster/link/linkpb"
	"github.com/txdb/txdb/sql/pgerr"
)

func TestPipeKeepsOrder(t *testing.T) {
	const messages = 10 * pipeDepth
	near, far := Pipe()
	defer near.Close()
	go func() {
		for i := range byte(messages) {
			_ = near.Send([]byte{i}) // a failure shows at the other end
		}
	}()
	for i := range byte(messages) {
		if got, err := far.Recv(); err != nil || got[0] != i {
			t.Fatalf("message %d is %v, %v", i, got, err)
		}
	}
}

func TestCloseFailsBothEnds(t *testing.T) {
	near, far := Pipe()
	received := make(chan error)
	go func() {
		_, err := far.Recv()
		received <- err
	}()
	cleanedUp := false
	WithCleanup(near, func() { cleanedUp = true }).Close()
	if <-received == nil || near.Send(nil) == nil || far.Send(nil) == nil {
		t.Error("the pipe still works")
	}
	if !cleanedUp {
		t.Error("the cleanup did not run")
	}
}

func TestErrorThatQuotesInvalidUTF8Arrives(t *testing.T) {
	near, far := Pipe()
	sent := pgerr.New(pgerr.UndefinedObject, "no %s", "\xff").WithHint("Try another.")
	if err := SendProto(near, linkpb.NewError(sent)); err != nil {
		t.Fatal(err)
	}
	var received linkpb.Error
	if err := RecvProto(far, &received); err != nil {
		t.Fatal(err)
	}
	if got := received.Err(); got.Code != sent.Code || got.Message != "no \uFFFD" || got.Hint != sent.Hint {
		t.Errorf("got %+v", got)
	}
}
