package extension

import (
	"crypto/fips140"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"hash"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/extension/crypt"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerPgcrypto(r *function.Registry) {
	e := r.AddExtension("pgcrypto", "1.4", "cryptographic functions")
	e.Unbuilt = strings.Fields(`pgp_sym_encrypt pgp_sym_encrypt_bytea pgp_sym_decrypt pgp_sym_decrypt_bytea pgp_pub_encrypt
		pgp_pub_encrypt_bytea pgp_pub_decrypt pgp_pub_decrypt_bytea pgp_key_id pgp_armor_headers armor dearmor`)
	e.Scalar("digest(text, text) bytea; digest(bytea, text) bytea", try(digest))
	e.Scalar("hmac(text, text, text) bytea; hmac(bytea, bytea, text) bytea", try(keyedDigest))
	e.Scalar("crypt(text, text) text", hashPassword)
	e.Scalar("gen_salt(text) text volatile; gen_salt(text, int4) text volatile", try(newSalt))
	e.Scalar("encrypt(bytea, bytea, text) bytea; encrypt_iv(bytea, bytea, bytea, text) bytea", withCipher((*crypt.Cipher).Encrypt))
	e.Scalar("decrypt(bytea, bytea, text) bytea; decrypt_iv(bytea, bytea, bytea, text) bytea", withCipher((*crypt.Cipher).Decrypt))
	e.Scalar("gen_random_bytes(int4) bytea volatile", randomBytes)
	e.Declare("gen_random_uuid() uuid volatile", e.BodyOf("gen_random_uuid"))
	e.Scalar("fips_mode() bool volatile", test(func([]value) bool { return fips140.Enabled() }))
}

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	"sha512-224": sha512.New512_224, "sha512-256": sha512.New512_256,
	"sha3-224": func() hash.Hash { return sha3.New224() }, "sha3-256": func() hash.Hash { return sha3.New256() },
	"sha3-384": func() hash.Hash { return sha3.New384() }, "sha3-512": func() hash.Hash { return sha3.New512() },
}

// unbuiltHashes are those that PostgreSQL gets from OpenSSL beyond these.
var unbuiltHashes = strings.Fields("md4 md5-sha1 ripemd160 rmd160 sm3 blake2b512 blake2s256 shake128 shake256 whirlpool")

var hashAliases = strings.NewReplacer("sha-", "sha", "sha2-", "sha", "/", "-")

func hashNamed(name string) (func() hash.Hash, error) {
	plain := hashAliases.Replace(strings.ToLower(name))
	switch {
	case hashes[plain] != nil:
		return hashes[plain], nil
	case slices.Contains(unbuiltHashes, plain):
		return nil, pgerr.Unsupported("the hash algorithm %s", name)
	}
	return nil, pgerr.New(pgerr.InvalidParameterValue, `Cannot use "%s": No such hash algorithm`, name)
}

func sum(h hash.Hash, data value) value {
	h.Write([]byte(data.Str()))
	return types.NewString(string(h.Sum(nil)))
}

func digest(args []value) (value, error) {
	newHash, err := hashNamed(args[1].Str())
	if err != nil {
		return types.Null, err
	}
	return sum(newHash(), args[0]), nil
}

func keyedDigest(args []value) (value, error) {
	newHash, err := hashNamed(args[2].Str())
	if err != nil {
		return types.Null, err
	}
	return sum(hmac.New(newHash, []byte(args[1].Str())), args[0]), nil
}

func hashPassword(c *function.Call, args []value) (value, error) {
	hashed, err := crypt.Password(args[0].Str(), args[1].Str(), c.Env.Interrupted)
	return types.NewString(hashed), err
}

func newSalt(args []value) (value, error) {
	rounds := 0
	if len(args) > 1 {
		rounds = int(args[1].Int())
	}
	salt, err := crypt.NewSalt(args[0].Str(), rounds)
	return types.NewString(salt), err
}

// withCipher adapts a function whose arguments are the data, the key, perhaps an initialization vector, and the cipher's name.
func withCipher(apply func(*crypt.Cipher, []byte) ([]byte, error)) function.Eval {
	return try(func(args []value) (value, error) {
		iv := ""
		if len(args) > 3 {
			iv = args[2].Str()
		}
		cipher, err := crypt.NewCipher(args[len(args)-1].Str(), args[1].Str(), iv)
		if err != nil {
			return types.Null, err
		}
		result, err := apply(cipher, []byte(args[0].Str()))
		return types.NewString(string(result)), err
	})
}

func randomBytes(c *function.Call, args []value) (value, error) {
	const most = 1024
	count := args[0].Int()
	if count < 1 || count > most {
		return types.Null, pgerr.New(pgerr.ExternalRoutineInvocationException, "Length not in range")
	}
	random := make([]byte, count)
	_, err := c.Random().Read(random)
	return types.NewString(string(random)), err
}
