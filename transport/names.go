package transport

import (
	"fmt"
	"net/url"
	"strings"
)

const maxNameBytes = 64

// CheckName refuses a name that cannot safely be a subject token or a file name.
// Kind says what is being named, such as "shard".
func CheckName(kind, name string) error {
	switch {
	case name == "":
		return Errorf(CodeMalformed, "the %s name is empty", kind)
	case len(name) > maxNameBytes:
		return Errorf(CodeMalformed, "the %s name is %d bytes long: use at most %d", kind, len(name), maxNameBytes)
	}
	for _, r := range name {
		if !plain(r) {
			return Errorf(CodeMalformed, "the %s name %q holds %q: use ASCII letters, digits, _ and -", kind, name, r)
		}
	}
	return nil
}

func plain(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
}

// EncodeToken spells a name as one subject token. Bytes other than ASCII
// letters, digits, _ and - become %XX, so no name can act as a wildcard.
func EncodeToken(name string) string {
	var token strings.Builder
	for _, b := range []byte(name) {
		if plain(rune(b)) {
			token.WriteByte(b)
		} else {
			fmt.Fprintf(&token, "%%%02X", b)
		}
	}
	return token.String()
}

// DecodeToken undoes EncodeToken. It refuses any other spelling, since a second
// spelling of a name would slip past a permission that denies the first.
func DecodeToken(token string) (string, error) {
	name, err := url.PathUnescape(token)
	if err != nil || name == "" {
		return "", Errorf(CodeMalformed, "the subject token %q is not a name: write each byte other than a letter, digit, _ or - as %%XX", token)
	}
	if want := EncodeToken(name); want != token {
		return "", Errorf(CodeMalformed, "the subject token %q must be written %q", token, want)
	}
	return name, nil
}
