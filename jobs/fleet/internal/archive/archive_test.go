package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evalctl/artifacts"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func sampleTree(t *testing.T) string {
	dir := t.TempDir()
	deep := filepath.Join(dir, strings.Repeat("long-", 40), "日本 語\n")
	check(t,
		os.MkdirAll(deep, 0o755), os.Mkdir(filepath.Join(dir, "empty"), 0o755),
		os.WriteFile(filepath.Join(deep, "nothing"), nil, 0o644),
		os.WriteFile(filepath.Join(dir, "data"), []byte("data"), 0o644),
		os.WriteFile(filepath.Join(dir, "tool"), []byte("#!/bin/sh\n"), 0o755),
		os.Symlink("../nowhere", filepath.Join(dir, "link")))
	return dir
}

func packed(t *testing.T, dir string) []byte {
	var b bytes.Buffer
	check(t, Pack(&b, dir))
	return b.Bytes()
}

func TestRoundTrip(t *testing.T) {
	from, to := sampleTree(t), t.TempDir()
	check(t, os.Chmod(to, 0o750), Unpack(bytes.NewReader(packed(t, from)), to, AnyLinks))
	want, err := artifacts.DigestTree(from)
	got, gotErr := artifacts.DigestTree(to)
	check(t, err, gotErr)
	if got != want {
		t.Errorf("the digest is %v, want %v", got, want)
	}
	for name, want := range map[string]fs.FileMode{"empty": 0o750, "tool": 0o750, "data": 0o640} {
		info, err := os.Stat(filepath.Join(to, name))
		check(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %o, want %o", name, info.Mode().Perm(), want)
		}
	}
	check(t, os.Chtimes(filepath.Join(to, "data"), time.Time{}, time.Unix(1, 0)))
	if !bytes.Equal(packed(t, to), packed(t, from)) {
		t.Error("equal trees pack differently")
	}
}

func TestUnpackRefuses(t *testing.T) {
	file := func(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name} }
	dir := func(name string) tar.Header { return tar.Header{Typeflag: tar.TypeDir, Name: name} }
	link := func(name, target string) tar.Header {
		return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
	}
	outside := t.TempDir()
	for name, entries := range map[string][]tar.Header{
		"a parent":                {file("../x")},
		"a parent by a detour":    {dir("w"), file("w/../../x")},
		"an absolute path":        {file(outside + "/x")},
		"a file through a link":   {dir("w"), link("w/l", outside), file("w/l/x")},
		"a file over a link":      {dir("w"), link("w/l", outside+"/x"), file("w/l")},
		"a directory over a link": {dir("w"), link("w/l", outside), dir("w/l"), file("w/l/x")},
		"through an inner link":   {dir("w"), dir("d"), link("w/l", "../d"), file("w/l/x")},
		"a link out of its place": {link("w", outside)},
		"a hard link":             {file("a"), {Typeflag: tar.TypeLink, Name: "b", Linkname: "a"}},
		"a FIFO":                  {{Typeflag: tar.TypeFifo, Name: "f"}},
		"a device":                {{Typeflag: tar.TypeChar, Name: "c"}},
		"a name twice":            {file("a"), file("a")},
		"too many bytes":          {{Typeflag: tar.TypeReg, Name: "a", Size: maxBytes + 1}},
		"a file cut short":        {{Typeflag: tar.TypeReg, Name: "a", Size: 10}},
	} {
		var b bytes.Buffer
		zipped := gzip.NewWriter(&b)
		w := tar.NewWriter(zipped)
		for _, h := range entries {
			check(t, w.WriteHeader(&h))
		}
		into := filepath.Join(outside, "into")
		check(t, zipped.Close(), os.Mkdir(into, 0o700))
		if err := Unpack(&b, into, "w"); !errors.Is(err, ErrRefused) {
			t.Errorf("%s: %v", name, err)
		}
		check(t, os.RemoveAll(into))
		if left, _ := os.ReadDir(outside); len(left) > 0 {
			t.Fatalf("%s: wrote %v outside", name, left)
		}
	}
	if err := Unpack(strings.NewReader("junk"), outside, NoLinks); !errors.Is(err, ErrRefused) {
		t.Errorf("junk: %v", err)
	}
}
