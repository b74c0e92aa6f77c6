package remote

import (
	"cmp"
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
	switch {
	case v.err != nil:
		return nil, v.err
	case v.conn == nil:
		response, err = v.open(request)
	default:
		response, err = v.conn.call(request, noTimeout)
	}
	if v.reader.ctx.Err() != nil {
		v.err = errEpochEnded()
	} else if err != nil {
		retry := pgerr.New(pgerr.SerializationFailure, "could not read %v from another node", v.reader.group).
			WithDetail("%s.", err).WithHint("The transaction might succeed if retried.")
		v.err = cmp.Or(v.reader.cfg.CheckShard(v.reader.group), error(retry))
	}
	return response, v.err
}

// open sends the first request to one replica after another, until one answers.
func (v *view) open(request *pb.Request) (response *pb.Response, err error) {
	r := v.reader
	request.OpenView = openView(r.group, r.Position())
	err = errNoReplica
	start := time.Now()
	for time.Since(start) < r.cfg.GiveUpAfter && r.ctx.Err() == nil {
		for _, node := range r.cfg.Cluster.Voters(r.group) {
			response, err = v.openAt(node, request)
			if err == nil {
				return response, nil
			}
			if errors.Is(err, replica.ErrStaleEpoch) {
				r.fail(err)
				return nil, err
			}
		}
		if r.cfg.CheckShard(r.group) != nil {
			break
		}
		r.cfg.pause(r.ctx)
	}
	return nil, err
}

func (v *view) openAt(node int, request *pb.Request) (*pb.Response, error) {
	conn, err := v.reader.Conns.Get(node)
	if err != nil {
		return nil, err
	}
	v.conn = conn
	response, err := conn.call(request, v.reader.cfg.ViewTimeout)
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

func (v *view) Iterate(lower, upper []byte) (storage.Iterator, error) {
	return newIterator(v, lower, upper), nil
}

func (v *view) Close() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.release()
	return nil
}
