package extension

import (
	"crypto/rand"

	"github.com/google/uuid"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

func registerUUIDOSSP(r *function.Registry) {
	e := r.AddExtension("uuid-ossp", "1.1", "generate universally unique identifiers (UUIDs)")
	e.Scalar("uuid_nil() uuid", constantUUID(uuid.Nil))
	e.Scalar("uuid_ns_dns() uuid", constantUUID(uuid.NameSpaceDNS))
	e.Scalar("uuid_ns_url() uuid", constantUUID(uuid.NameSpaceURL))
	e.Scalar("uuid_ns_oid() uuid", constantUUID(uuid.NameSpaceOID))
	e.Scalar("uuid_ns_x500() uuid", constantUUID(uuid.NameSpaceX500))
	e.Scalar("uuid_generate_v1() uuid volatile", try(timeUUID))
	e.Scalar("uuid_generate_v1mc() uuid volatile", try(multicastUUID))
	e.Scalar("uuid_generate_v3(namespace uuid, name text) uuid", hashedUUID(uuid.NewMD5))
	e.Declare("uuid_generate_v4() uuid volatile", e.BodyOf("gen_random_uuid"))
	e.Scalar("uuid_generate_v5(namespace uuid, name text) uuid", hashedUUID(uuid.NewSHA1))
}

func uuidValue(id uuid.UUID) value { return types.NewString(string(id[:])) }

func constantUUID(id uuid.UUID) function.Eval {
	return pure(func([]value) value { return uuidValue(id) })
}

func timeUUID([]value) (value, error) {
	id, err := uuid.NewUUID()
	return uuidValue(id), err
}

// multicastUUID is timeUUID with a random, locally administered multicast address in place of the machine's.
func multicastUUID([]value) (value, error) {
	id, err := uuid.NewUUID()
	if err != nil {
		return types.Null, err
	}
	node := id[10:]
	_, err = rand.Read(node)
	node[0] |= 0x03
	return uuidValue(id), err
}

func hashedUUID(hash func(uuid.UUID, []byte) uuid.UUID) function.Eval {
	return pure(func(args []value) value {
		return uuidValue(hash(uuid.UUID([]byte(args[0].Str())), []byte(args[1].Str())))
	})
}
