package artifacts

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"evalctl/artifacts/atomicfile"
)

// sumsFile lists a trial's files in the format of sha256sum, so that `sha256sum -c` checks them.
const sumsFile = "SHA256SUMS"

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func digest(data []byte) string { return "sha256:" + checksum(data) }

func digestOf(h hash.Hash) string { return "sha256:" + hex.EncodeToString(h.Sum(nil)) }

func checksumFile(path string) (string, fs.FileInfo, error) {
	f, info, err := atomicfile.Open(path)
	if err != nil {
		return "", nil, err
	}
	defer f.Close()
	h := sha256.New()
	// The limit also sizes the copy's buffer, which matters for many small files.
	_, err = io.CopyN(h, f, info.Size())
	return hex.EncodeToString(h.Sum(nil)), info, err
}

func appendSum(sums []byte, sum, name string) []byte {
	if strings.ContainsAny(name, "\\\n\r") {
		sum = `\` + sum
		name = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(name)
	}
	return append(sums, sum+"  "+name+"\n"...)
}

// parseSums maps file names to their checksums.
func parseSums(data []byte) (map[string]string, error) {
	sums := make(map[string]string, 8)
	for line := range strings.Lines(string(data)) {
		line, escaped := strings.CutPrefix(strings.TrimSuffix(line, "\n"), `\`)
		sum, name, _ := strings.Cut(line, "  ")
		if escaped {
			name = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r").Replace(name)
		}
		if !filepath.IsLocal(name) {
			return nil, errors.New("a line names no file of this trial")
		}
		sums[name] = sum
	}
	return sums, nil
}

// TreeDigest identifies a tree of files. See [SuiteInfo] for what each part covers.
type TreeDigest struct{ Full, Content string }

// DigestTree reads the tree, or the one file, at root. It follows no links.
func DigestTree(root string) (TreeDigest, error) {
	full, content := sha256.New(), sha256.New()
	root = filepath.Clean(root)
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		name := path[min(len(root), len(path)):]
		switch {
		case err != nil:
		case d.IsDir():
			fmt.Fprintf(full, "dir %s\x00", name)
		case d.Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(path)
			fmt.Fprintf(full, "link %s\x00%s\x00", name, target)
		default:
			sum, info, err := checksumFile(path)
			if err != nil {
				return err
			}
			fmt.Fprintf(full, "file %s\x00%s %t\x00", name, sum, info.Mode()&0o100 != 0)
			fmt.Fprintf(content, "%s\x00%s\x00", name, sum)
		}
		return err
	})
	return TreeDigest{Full: digestOf(full), Content: digestOf(content)}, err
}
