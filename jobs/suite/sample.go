package suite

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"

	"evalctl/artifacts/diag"
)

//go:embed sample
var sample embed.FS

// Init writes the sample suite, which needs only sh, as "demo" under [Root]. It leaves one that is
// there alone, unless force is set: then the sample's own files are written again.
func Init(force bool) (dir string, created bool, err error) {
	dir = filepath.Join(Root, "demo")
	if isSuite(dir) && !force {
		return dir, false, nil
	}
	// suite.json is the last name, so a sample that was cut short is not taken for a suite.
	err = fs.WalkDir(sample, "sample", func(name string, d fs.DirEntry, err error) error {
		path := filepath.Join(dir, name[len("sample"):])
		if err != nil {
			return err
		}
		if d.IsDir() {
			return os.MkdirAll(path, 0o775)
		}
		data, err := sample.ReadFile(name)
		if err != nil {
			return err
		}
		return rewrite(path, func(f *os.File) error {
			_, err := f.Write(data)
			return err
		})
	})
	if err != nil {
		return "", false, diag.InitUnwritable.Errorf("cannot write the sample suite: %v", err).Hintf("run init in a directory that you can write to")
	}
	return dir, true, nil
}
