package workspace

import (
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// blobID is git's name for a node's content.
func blobID(n node) (string, error) {
	if !n.exists() {
		return strings.Repeat("0", 2*sha1.Size), nil
	}
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", n.size)
	_, err := n.copyTo(h, nil)
	return hex.EncodeToString(h.Sum(nil)), err
}

func gitMode(st stat) string {
	switch {
	case !st.exists():
		return ""
	case st.isLink():
		return "120000"
	case st.isExecutable():
		return "100755"
	}
	return "100644"
}

// gitRefuses reports whether git would reject a whole patch for naming this path. It guards its
// own files under every spelling that Windows takes for them.
func gitRefuses(name string, link bool) bool {
	for part := range strings.FieldsFuncSeq(strings.ToLower(name), func(c rune) bool { return c == '/' || c == '\\' }) {
		part, _, _ = strings.Cut(part, ":")
		part = strings.TrimRight(part, ". ")
		if part == ".git" || part == "git~1" {
			return true
		}
		if link && (part == ".gitmodules" || strings.HasPrefix(part, "gitmod~") || strings.HasPrefix(part, "gi7eba~")) {
			return true
		}
	}
	return false
}

// gitQuote writes a name as a C string, unless it is plain ASCII without spaces.
func gitQuote(name string) string {
	if !strings.ContainsFunc(name, func(c rune) bool { return c <= ' ' || c > '~' || c == '"' || c == '\\' }) {
		return name
	}
	quoted := []byte{'"'}
	for _, c := range []byte(name) {
		switch i := strings.IndexByte("\"\\\t\n\r", c); {
		case i >= 0:
			quoted = append(quoted, '\\', `"\tnr`[i])
		case c < ' ' || c > '~':
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

// base85Lines encodes data for a binary patch: each line is a letter that counts its bytes, then
// five digits for every four of them. The digits are not those of encoding/ascii85.
func base85Lines(data []byte) []byte {
	const (
		letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits  = "0123456789" + letters + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	out := make([]byte, 0, len(data)*4/3+8)
	for line := range slices.Chunk(data, len(letters)) {
		out = append(out, letters[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			v := binary.BigEndian.Uint32(padded[:])
			for unit := uint32(85 * 85 * 85 * 85); unit > 0; unit /= 85 {
				out = append(out, digits[v/unit%85])
			}
		}
		out = append(out, '\n')
	}
	return out
}
