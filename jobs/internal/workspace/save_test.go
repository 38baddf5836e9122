package workspace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/redact"
)

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (s saved) omitted() (names []string) {
	for _, c := range s.diff.ChangedPaths {
		if c.Omitted {
			names = append(names, c.Path)
		}
	}
	return names
}

func (s saved) warned(t *testing.T, code diag.Code, text string) {
	t.Helper()
	if len(s.warnings) != 1 || s.warnings[0].Code != code || !strings.Contains(s.warnings[0].Message, text) {
		t.Errorf("warnings are %v, want one %s with %s", s.warnings, code, text)
	}
}

func TestSaveWithNoChanges(t *testing.T) {
	stored := trial(t, tempDir(t), func(w *artifacts.TrialWriter) error {
		_, err := changes(t, create(t, nil)).Save(w, nil)
		return err
	})
	tree := snapshot(t, stored.Dir)
	same(t, "list", tree[artifacts.DiffFile], "600 {\n  \"changed_paths\": []\n}\n")
	same(t, "patch", tree[artifacts.PatchFile], "600 ")
	same(t, "changes/", tree[artifacts.ChangesDir], "")
}

func TestSave(t *testing.T) {
	w := create(t, layer(t, fixture))
	sh(t, w.Dir, `echo 1 >a; chmod +x a; rm d/b link; ln -s d link; mkfifo pipe`)
	s := save(t, tempDir(t), changes(t, w), nil, defaultLimits())
	same(t, "list", s.diff.ChangedPaths, []artifacts.Change{
		{Path: "a", Status: Modified, Kind: "file", SHA256Before: sum("one\n"), SHA256After: sum("1\n"), ModeBefore: "0644", ModeAfter: "0755"},
		{Path: "d/b", Status: Deleted, Kind: "file", SHA256Before: sum("two\n"), ModeBefore: "0644"},
		{Path: "link", Status: Modified, Kind: "symlink", SHA256Before: sum("a"), SHA256After: sum("d"), Target: "d"},
		{Path: "pipe", Status: Added, Kind: "other", ModeAfter: "0644"},
	})
	same(t, "changes/", snapshot(t, s.Dir+"/changes"), files{"a": "700 1\n"})
	same(t, "warnings", s.warnings, nil)
	if !strings.Contains(s.patch, "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+1\n") {
		t.Errorf("patch:\n%s", s.patch)
	}
}

func TestTheListIsWrittenAsAWholeDiffWouldBe(t *testing.T) {
	w := create(t, layer(t, fixture))
	sh(t, w.Dir, `echo >'<[]>'; rm link; chmod 0 a`)
	s := save(t, tempDir(t), changes(t, w), nil, defaultLimits())
	whole := trial(t, tempDir(t), func(tw *artifacts.TrialWriter) error { return tw.AddJSON(artifacts.DiffFile, s.diff) })
	same(t, "listed", len(s.diff.ChangedPaths), 2)
	same(t, "list", snapshot(t, s.Dir)[artifacts.DiffFile], snapshot(t, whole.Dir)[artifacts.DiffFile])
}

func TestSaveLeavesOutWhatCannotBeRead(t *testing.T) {
	w := create(t, layer(t, fixture))
	sh(t, w.Dir, "chmod 0 a d")
	addNonUTF8(t, w.Dir)
	addTooDeep(t, w.Dir)
	c := changes(t, w)
	same(t, "paths", len(c.changes), 4)
	s := save(t, tempDir(t), c, nil, defaultLimits())
	same(t, "list", s.diff, artifacts.Diff{ChangedPaths: []artifacts.Change{}, Unreadable: 4})
	s.warned(t, diag.PathUnreadable, `"a", "d", "bad\xff" and 1 more`)
}

func TestSaveKeepsToItsLimits(t *testing.T) {
	w := create(t, nil)
	sh(t, w.Dir, `printf 1234 >a; printf 12345 >b; printf 1234 >c; printf 1 >d`)
	for _, tt := range []struct {
		tighten  func(*limits)
		omitted  []string
		unlisted int
		warning  string
	}{
		{func(l *limits) { l.fileBytes = 4 }, []string{"b"}, 0, `changes/ lacks "b"`},
		{func(l *limits) { l.bytes = 10 }, []string{"c"}, 0, `changes/ lacks "c"`},
		{func(l *limits) { l.files = 2 }, []string{"c", "d"}, 0, `changes/ lacks "c", "d"`},
		{func(l *limits) { l.listed = 3 }, nil, 1, `workspace-diff.json lacks "d"`},
		{func(l *limits) { l.patchFileBytes = 4 }, nil, 0, `workspace.diff lacks "b"`},
		{func(l *limits) { l.patchBytes = 10 }, nil, 0, `workspace.diff lacks "b", "c", "d"`},
	} {
		l := defaultLimits()
		tt.tighten(&l)
		s := save(t, tempDir(t), changes(t, w), nil, l)
		same(t, "omitted", s.omitted(), tt.omitted)
		same(t, "unlisted", s.diff.Unlisted, tt.unlisted)
		same(t, "checksum", s.diff.ChangedPaths[1].SHA256After, sum("12345"))
		s.warned(t, diag.ChangesTruncated, tt.warning)
	}
}

func TestHugeFilesAreNotHeldInMemory(t *testing.T) {
	w := create(t, []Layer{{Files: files{"big": "", "huge": ""}}})
	check(t, os.Truncate(w.Dir+"/big", 64<<20))
	check(t, os.Truncate(w.Dir+"/huge", 1<<40))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s := save(t, tempDir(t), changes(t, w), redact.New([]string{"secret"}, nil), defaultLimits())
	runtime.ReadMemStats(&after)
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 8<<20 {
		t.Errorf("allocated %d bytes", grown)
	}
	same(t, "omitted", s.omitted(), []string{"big", "huge"})
	same(t, "checksum lengths", []int{len(s.diff.ChangedPaths[0].SHA256After), len(s.diff.ChangedPaths[1].SHA256After)}, []int{64, 0})
}

func TestNoSecretIsStored(t *testing.T) {
	w, outside := create(t, []Layer{{Files: files{"old": "hunter2\na\n"}}}), tempDir(t)
	long := strings.Repeat("x", 248)
	sh(t, w.Dir, `echo b >>old; printf 'hunter2\0' >binary; ln -s hunter2 link; : >locked-hunter2; chmod 0 locked-*
		echo 1 >f-hunter2; echo 2 >f-hunter3; : >`+long+`hunter2
		ln -s '`+outside+`' hunter2; mkdir hunter3; : >hunter3/x; ln -s x hunter3/y`)
	r := redact.New([]string{"hunter2", "hunter3"}, nil)
	s := save(t, tempDir(t), changes(t, w), r, defaultLimits())
	kept := trial(t, tempDir(t), func(tw *artifacts.TrialWriter) error { return w.Keep(tw, r) })
	if all := fmt.Sprint(snapshot(t, s.Dir), snapshot(t, kept.Dir), s.warnings); strings.Contains(all, "hunter") {
		t.Errorf("a secret is in %s", all)
	}
	for _, c := range s.diff.ChangedPaths {
		same(t, c.Path+" is marked", c.Redacted, true)
	}
	if !strings.Contains(s.patch, " [REDACTED]\n a\n+b\n") {
		t.Errorf("patch:\n%s", s.patch)
	}
	same(t, "omitted", s.omitted(), []string{"f-[REDACTED]", long + "[REDACTED]"})
	same(t, "binary", snapshot(t, s.Dir)["changes/binary"], "600 [REDACTED]\x00")
	same(t, "outside", snapshot(t, outside), files{})
}

func TestKeep(t *testing.T) {
	w := create(t, layer(t, fixture))
	sh(t, w.Dir, `chmod +x a; mkdir empty locked; : >locked/x; : >huge; chmod 0 locked; mkfifo pipe`)
	check(t, os.Truncate(w.Dir+"/huge", 1<<40))
	addNonUTF8(t, w.Dir)
	keep := func() files {
		return snapshot(t, trial(t, tempDir(t), func(tw *artifacts.TrialWriter) error { return w.Keep(tw, nil) }).Dir+"/workspace")
	}
	same(t, "tree", keep(), files{"a": "700 one\n", "d": "700/", "d/b": "600 two\n", "empty": "700/", "link": "-> a"})
	addTooDeep(t, w.Dir)
	same(t, "the top of a too deep tree", keep()["deep"], "700/")
	sh(t, w.Dir, "cd ..; mv workspace moved; ln -s moved workspace")
	same(t, "a swapped workspace", keep(), files{})
}
