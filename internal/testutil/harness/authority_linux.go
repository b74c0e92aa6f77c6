package harness

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"time"
)

// authority signs the certificates of one network's nodes.
type authority struct {
	certificate *x509.Certificate
	key         ed25519.PrivateKey
}

// template is valid for longer than any clock is skewed.
func template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().AddDate(0, -1, 0), NotAfter: time.Now().AddDate(0, 1, 0),
	}
}

func newAuthority() (*authority, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	root := template("txdb test authority")
	root.IsCA = true
	root.BasicConstraintsValid = true
	root.KeyUsage = x509.KeyUsageCertSign
	signed, err := x509.CreateCertificate(rand.Reader, root, root, public, key)
	if err != nil {
		return nil, err
	}
	root, err = x509.ParseCertificate(signed)
	return &authority{root, key}, err
}

// issue writes a host's credentials to files whose names start with prefix, and returns the flags that name them.
func (a *authority) issue(prefix, host string) (flags []string, err error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	leaf := template(host)
	leaf.IPAddresses = []net.IP{net.ParseIP(host)}
	leaf.KeyUsage = x509.KeyUsageDigitalSignature
	leaf.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	signed, err := x509.CreateCertificate(rand.Reader, leaf, a.certificate, public, a.key)
	if err != nil {
		return nil, err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	for flag, block := range map[string]*pem.Block{
		"peer-cert": {Type: "CERTIFICATE", Bytes: signed},
		"peer-key":  {Type: "PRIVATE KEY", Bytes: encodedKey},
		"peer-ca":   {Type: "CERTIFICATE", Bytes: a.certificate.Raw},
	} {
		path := prefix + "-" + flag + ".pem"
		if err := os.WriteFile(path, pem.EncodeToMemory(block), 0o600); err != nil {
			return nil, err
		}
		flags = append(flags, "--"+flag, path)
	}
	return flags, nil
}
