package page

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"evalctl/artifacts"
)

// meter counts the bytes read through it.
type meter struct {
	io.ReaderAt
	read int64
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	m.read += int64(len(p))
	return m.ReaderAt.ReadAt(p, offset)
}

func TestPreviewKeepsBothEndsWithinItsLimit(t *testing.T) {
	check(flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("a\né日🙂")), 0, 80, -1).Draw(t, "text")
		size, limit := int64(len(text)), rapid.Int64Range(16, 64).Draw(t, "limit")
		file := &meter{ReaderAt: strings.NewReader(text)}
		p := must(readPreview(file, size, limit))
		kept := int64(len(p.Head) + len(p.Tail))
		switch {
		case file.read > limit:
			t.Errorf("read %d bytes", file.read)
		case !strings.HasPrefix(text, p.Head) || !strings.HasSuffix(text, p.Tail) || kept+p.Cut != size:
			t.Errorf("%+v does not add up to the text", p)
		case !utf8.ValidString(p.Head) || !utf8.ValidString(p.Tail):
			t.Errorf("%+v splits a character", p)
		case size <= limit && p.Cut > 0, size > limit && kept < limit/2:
			t.Errorf("%+v leaves out too much", p)
		}
	})
}

func TestLongFilesGetWhatShortOnesLeave(t *testing.T) {
	dir := t.TempDir()
	for name, size := range map[string]int{"long": 1 << 20, "short": 100, "empty": 0} {
		check(os.WriteFile(filepath.Join(dir, name), []byte(strings.Repeat("x", size)), 0o644))
	}
	for allowance, want := range map[int64]int{1000: 900, 1 << 30: maxFileBytes} {
		files := must(readFiles(dir, []string{"long", "missing", "empty", "short"}, allowance))
		if len(files) != 2 || files[0].Name != "long" || len(files[1].Head) != 100 {
			t.Fatalf("got %.200v, want the long file and all of the short one", files)
		}
		if got := len(files[0].Head + files[0].Tail); got > want || got < want-utf8.UTFMax {
			t.Errorf("with %d bytes allowed the long file has %d, want about %d", allowance, got, want)
		}
	}
}

func TestReportFollowsNoLink(t *testing.T) {
	run, rep := sample().build(t)
	outside := filepath.Join(t.TempDir(), "outside")
	check(os.WriteFile(outside, []byte("private"), 0o644))
	output := filepath.Join(must(run.Trial(artifacts.TrialID{Case: "join", Repeat: 1})).Dir, artifacts.OutputFile)
	check(os.Remove(output))
	check(os.Symlink(outside, output))

	var page strings.Builder
	if err := Report(&page, run, rep); err == nil || !strings.Contains(err.Error(), output) || page.Len() > 0 {
		t.Errorf("got %d bytes and the error %v, want only an error that names the file", page.Len(), err)
	}
}
