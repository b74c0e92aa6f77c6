package remote

import (
	"bytes"
	"crypto/sha256"

	pb "github.com/txdb/txdb/internal/cluster/remote/storepb"
	"github.com/txdb/txdb/storage"
)

// maxWindowBytes is about the most that a window holds, unless a single pair is larger.
const maxWindowBytes = 256 << 10

func readWindow(it storage.Iterator, scan *pb.Scan) *pb.Window {
	start, step := it.First, it.Next
	if scan.Backward {
		start, step = it.Last, it.Prev
	}
	var pairs storage.Pairs
	count := uint32(0)
	for valid := start(); valid; valid = step() {
		if count >= scan.Limit || len(pairs) > maxWindowBytes {
			if scan.Backward { // a lower edge is inclusive
				pairs = pairs.Append(it.Key(), it.Value())
			}
			return &pb.Window{Pairs: pairs, Edge: bytes.Clone(it.Key())}
		}
		pairs = pairs.Append(it.Key(), it.Value())
		count++
	}
	return &pb.Window{Pairs: pairs}
}

// isReplicaLocal reports whether a key is the record of how far a replica has got. That
// counts Raft's own entries too, so it may differ between replicas that agree.
func isReplicaLocal(key []byte) bool {
	return bytes.HasPrefix(key, []byte{0, byte(storage.ReplicaRecord)})
}

func digestOf(it storage.Iterator) *pb.Digest {
	digest := &pb.Digest{}
	hash := sha256.New()
	var encoded storage.Pairs
	for valid := it.First(); valid; valid = it.Next() {
		if isReplicaLocal(it.Key()) {
			continue
		}
		if digest.Pairs == 0 {
			digest.First = bytes.Clone(it.Key())
		}
		digest.Pairs++
		digest.Last = append(digest.Last[:0], it.Key()...)
		encoded = encoded[:0].Append(it.Key(), it.Value())
		hash.Write(encoded)
	}
	digest.Hash = hash.Sum(nil)
	return digest
}

func splitKeys(it storage.Iterator, pairsPerPart int) *pb.SplitKeys {
	splits := &pb.SplitKeys{}
	seen := 0
	for valid := it.First(); valid; valid = it.Next() {
		if isReplicaLocal(it.Key()) {
			continue
		}
		if seen > 0 && seen%max(pairsPerPart, 1) == 0 {
			splits.Keys = append(splits.Keys, bytes.Clone(it.Key()))
		}
		seen++
	}
	return splits
}
