package remote

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	pb "github.com/txdb/txdb/internal/cluster/remote/storepb"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
)

// view is a storage.View of a shard on another node. The first request chooses the node
// and freezes its replica, so a view that is used once costs one round trip.
type view struct {
	reader *Reader

	mu   sync.Mutex
	conn *Conn // nil before the first request
	err  error // once a request has failed, all later ones do
}

func (v *view) call(request *pb.Request) (response *pb.Response, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.err != nil {
		return nil, v.err
	}
	ctx, stop := watch(v.reader.interrupted)
	defer stop()
	if v.conn == nil {
		response, err = v.open(ctx, request)
	} else {
		response, err = v.exchange(ctx, request, noTimeout)
	}
	switch {
	case v.reader.ctx.Err() != nil:
		v.err = errEpochEnded()
	case ctx.Err() != nil:
		v.err = context.Cause(ctx)
	case err != nil:
		retry := pgerr.New(pgerr.SerializationFailure, "could not read %v from another node", v.reader.group).
			WithDetail("%s.", err).WithHint("The transaction might succeed if retried.")
		v.err = cmp.Or(v.reader.cfg.CheckShard(v.reader.group), error(retry))
	}
	return response, v.err
}

// exchange is Conn.call, but breaks the link if ctx ends first.
func (v *view) exchange(ctx context.Context, request *pb.Request, timeout time.Duration) (*pb.Response, error) {
	stop := context.AfterFunc(ctx, v.conn.Close)
	response, err := v.conn.call(request, timeout)
	if !stop() {
		v.conn.broken = true
	}
	return response, err
}

// open sends the first request to one replica after another, until one answers.
func (v *view) open(ctx context.Context, request *pb.Request) (response *pb.Response, err error) {
	r := v.reader
	request.OpenView = openView(r.group, r.Position())
	err = errNoReplica
	start := time.Now()
	for time.Since(start) < r.cfg.GiveUpAfter && r.ctx.Err() == nil {
		for _, node := range r.cfg.Cluster.Voters(r.group) {
			response, err = v.openAt(ctx, node, request)
			if err == nil || ctx.Err() != nil {
				return response, err
			}
			if errors.Is(err, replica.ErrStaleEpoch) {
				r.fail(err)
				return nil, err
			}
		}
		if r.cfg.CheckShard(r.group) != nil || ctx.Err() != nil {
			break
		}
		r.cfg.pause(ctx)
	}
	return nil, err
}

func (v *view) openAt(ctx context.Context, node int, request *pb.Request) (*pb.Response, error) {
	conn, err := v.reader.Conns.getUntil(ctx, node)
	if err != nil {
		return nil, err
	}
	v.conn = conn
	response, err := v.exchange(ctx, request, v.reader.cfg.ViewTimeout)
	if err != nil {
		v.release()
	}
	return response, err
}

// release closes the view on the other node, and returns the Conn to its pool.
func (v *view) release() {
	if v.conn != nil {
		v.conn.closeView()
		v.reader.Conns.Put(v.conn)
		v.conn = nil
	}
}

func (v *view) scan(scan *pb.Scan) (*pb.Window, error) {
	response, err := v.call(&pb.Request{Operation: &pb.Request_Scan{Scan: scan}})
	return response.GetWindow(), err
}

// delegate runs a task, and releases the view.
func (v *view) delegate(task []byte) ([]byte, error) {
	defer v.release()
	response, err := v.call(&pb.Request{Operation: &pb.Request_RunTask{RunTask: task}})
	if err != nil {
		return nil, err
	}
	if len(response.GetTaskResult()) == 0 {
		return nil, errors.New("the task failed")
	}
	return response.GetTaskResult(), nil
}

func (v *view) Iterate(lower, upper []byte) (storage.Iterator, error) {
	return newIterator(v, lower, upper), nil
}

func (v *view) Close() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.release()
	return nil
}
