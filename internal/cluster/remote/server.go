package remote

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	pb "github.com/txdb/txdb/internal/cluster/remote/storepb"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// Server answers the SQL leader's requests to one node's replicas.
type Server struct {
	Replicas *replica.Set
	// RunTask does what a Store has delegated.
	RunTask func(replica *storage.Frozen, task []byte) ([]byte, error)
	// Timeout bounds the wait for a replica to apply a small write, or to reach a position.
	Timeout time.Duration
}

// Serve answers the requests on one link until it breaks. No request waits longer than ctx lasts.
func (s Server) Serve(ctx context.Context, l link.Link) {
	c := serverConn{Server: s, ctx: ctx}
	defer c.closeView()
	request := &pb.Request{}
	for link.RecvProto(l, request) == nil {
		if request.GetCloseView() != nil {
			c.closeView()
			continue
		}
		response := &pb.Response{}
		err := c.handle(request, response)
		if errors.Is(err, replica.ErrStaleEpoch) {
			response.Result = &pb.Response_StaleEpoch{StaleEpoch: &pb.StaleEpoch{}}
		} else if err != nil {
			response.Result = &pb.Response_Failure{Failure: []byte(err.Error())}
		}
		request.Reset() // so that an idle link does not keep a large write in memory
		if link.SendProto(l, response) != nil {
			return
		}
	}
}

// serverConn is the state of one link.
type serverConn struct {
	Server
	ctx  context.Context
	view *storage.Frozen
}

var errNoView = errors.New("the link has no view")

// handle sets the response's result, if the request has one.
func (c *serverConn) handle(request *pb.Request, response *pb.Response) error {
	if request.OpenView != nil {
		if err := c.openView(request.OpenView); err != nil {
			return err
		}
	}
	switch op := request.Operation.(type) {
	case *pb.Request_Submit:
		return c.submit(op.Submit)
	case *pb.Request_Scan:
		return c.read(op.Scan.Range, func(it storage.Iterator) {
			response.Result = &pb.Response_Window{Window: readWindow(it, op.Scan)}
		})
	case *pb.Request_Digest:
		return c.read(op.Digest, func(it storage.Iterator) {
			response.Result = &pb.Response_Digest{Digest: digestOf(it)}
		})
	case *pb.Request_Split:
		return c.read(op.Split.Range, func(it storage.Iterator) {
			response.Result = &pb.Response_SplitKeys{SplitKeys: splitKeys(it, int(op.Split.PairsPerPart))}
		})
	case *pb.Request_RunTask:
		if c.view == nil {
			return errNoView
		}
		// A task that fails would fail on another replica too, so the request does not fail with it.
		if result, err := c.RunTask(c.view, op.RunTask); err == nil {
			response.Result = &pb.Response_TaskResult{TaskResult: result}
		}
	}
	return nil
}

func (c *serverConn) submit(request *pb.Submit) error {
	r := c.Replicas.Get(replica.Group(request.Group))
	if r == nil {
		return replica.ErrStopped
	}
	write := replica.Write(request.Write)
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(write.TimeoutFactor())*c.Timeout)
	defer cancel()
	return r.Submit(ctx, write)
}

func (c *serverConn) openView(request *pb.OpenView) error {
	r := c.Replicas.Get(replica.Group(request.Group))
	if r == nil {
		return replica.ErrStopped
	}
	c.closeView()
	at := replica.Position{Epoch: request.Epoch, Seq: request.Seq}
	freeze := func(store *storage.Store) error {
		c.view = store.Freeze()
		return nil
	}
	if err := r.Read(at, freeze); !errors.Is(err, replica.ErrBehind) {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, c.Timeout)
	defer cancel()
	if err := r.Await(ctx, at); err != nil {
		return err
	}
	return r.Read(at, freeze)
}

func (c *serverConn) closeView() {
	if c.view != nil {
		_ = c.view.Close() // closing a snapshot has nothing to fail
		c.view = nil
	}
}

// read calls use with an iterator over a range of the view.
func (c *serverConn) read(keys *pb.Range, use func(storage.Iterator)) error {
	if c.view == nil {
		return errNoView
	}
	it, err := c.view.Iterate(keys.GetLower(), keys.GetUpper())
	if err != nil {
		return err
	}
	use(it)
	return cmp.Or(it.Error(), it.Close())
}
