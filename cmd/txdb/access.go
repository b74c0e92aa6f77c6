package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/txdb/txdb"
)

// accessFlags defines the flags that fill access. Call the function that it returns once they are parsed.
func accessFlags(flags *pflag.FlagSet, access *txdb.Access) (finish func() error) {
	file := flags.String("password-file", "", "`file` with the first password of the role postgres (or set TXDB_PASSWORD)")
	flags.BoolVar(&access.ResetPassword, "reset-password", false, "replace the password of postgres even if it has one")
	flags.StringVar(&access.TLSCert, "tls-cert", "", "PEM `file` with the TLS certificate and its chain")
	flags.StringVar(&access.TLSKey, "tls-key", "", "PEM `file` with the certificate's private key")
	flags.BoolVar(&access.AllowPlaintext, "allow-plaintext", false, "let other machines connect without TLS")
	return func() (err error) {
		syscall.Umask(0o077) // whatever the server writes is for its owner alone
		access.Password = os.Getenv("TXDB_PASSWORD")
		if *file != "" {
			access.Password, err = readPassword(*file)
		}
		return err
	}
}

// readPassword takes a file's one line, without a byte order mark or a line ending.
func readPassword(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the password file: %w", err)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return "", fmt.Errorf("cannot read the password file: %w", err)
	}
	password := strings.TrimRight(string(data), "\r\n")
	switch {
	case password == "":
		return "", fmt.Errorf("password file %q is empty", path)
	case !utf8.ValidString(password) || strings.ContainsRune(password, 0):
		return "", fmt.Errorf("password file %q is not UTF-8 text", path)
	case strings.ContainsAny(password, "\r\n"):
		return "", fmt.Errorf("password file %q has more than one line", path)
	default:
		return password, nil
	}
}
