package workspace

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"evalctl/artifacts/diag"
)

func needGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		unavailable(t, "git is not installed")
	}
}

func gitApply(t rapid.TB, dir, patch string, flags ...string) {
	t.Helper()
	if patch == "" {
		return
	}
	if out, err := git(dir, patch, append([]string{"apply"}, flags...)...); err != nil {
		t.Fatalf("git apply %v: %v\n%s\n%.4000s", flags, err, out, patch)
	}
}

func git(dir, stdin string, args ...string) ([]byte, error) {
	cmd := exec.Command("sh", append([]string{"-c", `umask 022; exec git "$@"`, "sh"}, args...)...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
	return cmd.CombinedOutput()
}

// withoutDirs leaves what git tracks.
func withoutDirs(tree files) files {
	maps.DeleteFunc(tree, func(_, entry string) bool { return entry == "755/" })
	return tree
}

func drawLines(t *rapid.T) string {
	line := rapid.SampledFrom([]string{"a\n", "b\n", "c\r\n", "\n", "é \n", "-- x\n", "++ y\n", "@@ -1 +1 @@\n", "\\ z\n", "\r", "end"})
	return strings.Join(rapid.SliceOfN(line, 0, 30).Draw(t, "lines"), "")
}

// mutate makes one random change to the tree that b builds.
func mutate(t *rapid.T, b *builder) {
	part := rapid.SampledFrom([]string{"a", "b", "a b", "日本", `q"\`, "t\t\n", "-", " "})
	name := strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "name"), "/")
	if existing := slices.Sorted(maps.Keys(snapshot(t, b.root))); len(existing) > 0 && rapid.Bool().Draw(t, "reuse") {
		name = rapid.SampledFrom(existing).Draw(t, "existing")
	}
	var old []byte
	if st, _ := lstat(under(b.root, name)); st.isFile() {
		old, _ = os.ReadFile(under(b.root, name))
	}
	text := string(old)
	switch rapid.SampledFrom([]string{"edit", "edit", "text", "binary", "chmod", "link", "remove"}).Draw(t, "action") {
	case "edit":
		from := rapid.IntRange(0, len(text)).Draw(t, "from")
		text = text[:from] + drawLines(t) + text[rapid.IntRange(from, len(text)).Draw(t, "to"):]
	case "text":
		text = drawLines(t)
	case "binary":
		text = string(rapid.SliceOfN(rapid.Byte(), 0, 200).Draw(t, "bytes"))
	case "link":
		check(t, b.link(name, part.Draw(t, "target")))
		return
	case "remove":
		check(t, errors.Join(b.dir(filepath.Dir(name)), b.remove(name)))
		return
	}
	check(t, b.file(name, node{text: text}, rapid.SampledFrom([]uint32{plainFile, executable}).Draw(t, "mode")))
}

// pruneForGit removes what no patch can make git replace: empty directories, and links that loop.
func pruneForGit(t rapid.TB, root string) {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(snapshot(t, root)))) {
		path := under(root, name)
		if _, err := os.Stat(path); errors.Is(err, unix.ELOOP) {
			check(t, os.Remove(path))
		}
		_ = unix.Rmdir(path)
	}
}

func seedRapid(t *testing.T) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		check(t, flag.Set("rapid.seed", "1"))
	}
}

func TestPatchAndApplyReproduceRandomChanges(t *testing.T) {
	needGit(t)
	seedRapid(t)
	base := tempDir(t)
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(base, "")
		check(t, err)
		fresh := func(name string, layers ...Layer) *Workspace {
			w, err := Create(filepath.Join(dir, name), layers)
			check(t, err)
			return w
		}
		source := fresh("source")
		scramble(t, source)
		pruneForGit(t, source.Dir)
		fixture := Layer{Dir: source.Dir}
		w, patched, applied := fresh("w", fixture), fresh("patched", fixture), fresh("applied", fixture)
		scramble(t, w)
		s := save(t, dir, changes(t, w), nil, defaultLimits())

		gaps, err := applied.Apply(s.Trial)
		check(t, err)
		same(t, "gaps", gaps, nil)
		same(t, "after Apply", snapshot(t, applied.Dir), snapshot(t, w.Dir))
		gitApply(t, patched.Dir, s.patch)
		same(t, "after git apply", withoutDirs(snapshot(t, patched.Dir)), withoutDirs(snapshot(t, w.Dir)))
		gitApply(t, patched.Dir, s.patch, "-R")
		same(t, "after git apply -R", withoutDirs(snapshot(t, patched.Dir)), withoutDirs(snapshot(t, source.Dir)))
	})
}

// Git's ids for binary content depend on the repository's hash, and a patch has those of SHA-1.
// Outside any repository git takes those.
func TestBinaryPatchAppliesAndReverses(t *testing.T) {
	needGit(t)
	layers := layer(t, `printf 'a\0' >edited; printf 'b\0' >deleted; printf 'c\0' >emptied; echo d >was-text; echo e >text`)
	w := create(t, layers)
	sh(t, w.Dir, `printf 'A\0' >edited; rm deleted; : >emptied; printf 'D\0' >was-text; printf 'F\0' >added; echo E >text`)
	patch := save(t, tempDir(t), changes(t, w), nil, defaultLimits()).patch
	for _, tt := range []struct {
		format string
		args   []string
		whole  bool
	}{
		{"sha1", []string{"apply"}, true},
		{"sha256", []string{"apply", "--include=text"}, false},
		{"sha256", []string{"--git-dir=/dev/null", "apply"}, true},
	} {
		repo := create(t, layers)
		run := func(args ...string) files {
			if out, err := git(repo.Dir, patch, args...); err != nil {
				t.Fatalf("%s: git %v: %v\n%s", tt.format, args, err, out)
			}
			tree := snapshot(t, repo.Dir)
			maps.DeleteFunc(tree, func(name, _ string) bool { return strings.HasPrefix(name, ".git") })
			return tree
		}
		before := run("init", "--template=", "--object-format="+tt.format)
		want := snapshot(t, w.Dir)
		if !tt.whole {
			want = maps.Clone(before)
			want["text"] = "644 E\n"
		}
		same(t, "applied", run(tt.args...), want)
		same(t, "reversed", run(append(tt.args, "-R")...), before)
	}
}

func TestPatchOfLargeFiles(t *testing.T) {
	needGit(t)
	random := rand.New(rand.NewPCG(1, 2))
	lines := func(count, kinds int) string {
		var b strings.Builder
		for range count {
			fmt.Fprintln(&b, random.IntN(kinds))
		}
		return b.String()
	}
	huge := strings.Repeat("x", 3<<20)
	layers := []Layer{{Files: files{"rewritten": lines(3000, 20), "shrunk": huge, "deleted": huge}}}
	w, patched := create(t, layers), create(t, layers)
	check(t, w.Overlay([]Layer{{Files: files{
		"rewritten": lines(3000, 20), "shrunk": "x", "deleted/x": "", "many lines": lines(maxLines+1, 2),
	}}}))
	s := save(t, tempDir(t), changes(t, w), nil, defaultLimits())
	same(t, "warnings", s.warnings, nil)
	gitApply(t, patched.Dir, s.patch)
	same(t, "the trees are equal", maps.Equal(snapshot(t, patched.Dir), snapshot(t, w.Dir)), true)
}

func TestPatchLeavesOutWhatGitRefuses(t *testing.T) {
	needGit(t)
	w, patched := create(t, nil), create(t, nil)
	sh(t, w.Dir, `mkdir -p sub/.git; echo 1 >sub/.git/HEAD; echo 2 >'.GIT '; ln -s a .gitmodules; echo 3 >.gitignore`)
	s := save(t, tempDir(t), changes(t, w), nil, defaultLimits())
	s.warned(t, diag.ChangesTruncated, `workspace.diff lacks ".GIT ", ".gitmodules", "sub/.git/HEAD"`)
	gitApply(t, patched.Dir, s.patch)
	same(t, "tree", snapshot(t, patched.Dir), files{".gitignore": "644 3\n"})
}
