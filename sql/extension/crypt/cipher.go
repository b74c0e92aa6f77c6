package crypt

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// Cipher is AES with a key, a mode and a padding.
type Cipher struct {
	block  cipher.Block
	iv     []byte
	mode   string
	padded bool
}

var unbuiltCiphers = strings.Fields("bf blowfish des des3 3des cast5")

// NewCipher reads a name of the form aes[-cbc|-ecb|-cfb][/pad:pkcs|/pad:none].
// As in pgcrypto, zeros fill up a key or an initialization vector that is too short, and one that is too long is cut.
func NewCipher(name, key, iv string) (*Cipher, error) {
	algorithm, option, _ := strings.Cut(strings.ToLower(name), "/")
	algorithm, mode, hasMode := strings.Cut(algorithm, "-")
	if !hasMode {
		mode = "cbc"
	}
	switch {
	case slices.Contains(unbuiltCiphers, algorithm):
		return nil, pgerr.Unsupported("the cipher %s", algorithm).WithHint("Use aes.")
	case !slices.Contains([]string{"", "pad:pkcs", "pad:none"}, option):
		return nil, pgerr.New(pgerr.InvalidParameterValue, `Cannot use "%s": Unknown option`, name)
	case algorithm != "aes" && algorithm != "rijndael" || !slices.Contains([]string{"cbc", "ecb", "cfb"}, mode):
		return nil, pgerr.New(pgerr.InvalidParameterValue, `Cannot use "%s": No such cipher algorithm`, name)
	}
	keySize := min(max((len(key)+7)/8*8, 16), 32)
	block, err := aes.NewCipher(resized(key, keySize))
	return &Cipher{block, resized(iv, aes.BlockSize), mode, option != "pad:none"}, err
}

func resized(s string, size int) []byte {
	b := make([]byte, size)
	copy(b, s)
	return b
}

// Encrypt returns the ciphertext, and may overwrite data.
func (c *Cipher) Encrypt(data []byte) ([]byte, error) {
	if c.mode == "cfb" {
		return c.feedBack(data, true), nil
	}
	if c.padded {
		count := aes.BlockSize - len(data)%aes.BlockSize
		data = append(data, bytes.Repeat([]byte{byte(count)}, count)...)
	}
	if len(data)%aes.BlockSize != 0 {
		return nil, pgerr.New(pgerr.ExternalRoutineInvocationException, "encrypt error: Encryption failed")
	}
	c.eachBlock(data, cipher.NewCBCEncrypter, c.block.Encrypt)
	return data, nil
}

// Decrypt returns the plaintext, and may overwrite data.
func (c *Cipher) Decrypt(data []byte) ([]byte, error) {
	if c.mode == "cfb" {
		return c.feedBack(data, false), nil
	}
	failed := pgerr.New(pgerr.ExternalRoutineInvocationException, "decrypt error: Decryption failed")
	if len(data)%aes.BlockSize != 0 || c.padded && len(data) == 0 {
		return nil, failed
	}
	c.eachBlock(data, cipher.NewCBCDecrypter, c.block.Decrypt)
	if !c.padded {
		return data, nil
	}
	last := data[len(data)-1]
	plain, ok := bytes.CutSuffix(data, bytes.Repeat([]byte{last}, int(last)))
	if !ok || last == 0 || last > aes.BlockSize {
		return nil, failed
	}
	return plain, nil
}

// eachBlock converts whole blocks in place, chained or each alone as the mode says.
func (c *Cipher) eachBlock(data []byte, chained func(cipher.Block, []byte) cipher.BlockMode, alone func(dst, src []byte)) {
	if c.mode == "cbc" {
		chained(c.block, c.iv).CryptBlocks(data, data)
		return
	}
	for block := range slices.Chunk(data, aes.BlockSize) {
		alone(block, block)
	}
}

// feedBack is the mode CFB, which Go's library has deprecated.
func (c *Cipher) feedBack(input []byte, encrypting bool) []byte {
	output := make([]byte, len(input))
	ciphertext := input
	if encrypting {
		ciphertext = output
	}
	stream := make([]byte, aes.BlockSize)
	previous := c.iv
	for i := 0; i < len(input); i += aes.BlockSize {
		c.block.Encrypt(stream, previous)
		subtle.XORBytes(output[i:], input[i:], stream)
		previous = ciphertext[i:]
	}
	return output
}
