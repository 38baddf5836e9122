package glob

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func compile(t rapid.TB, pattern string) Glob {
	t.Helper()
	g, err := Compile(pattern)
	if err != nil {
		t.Fatalf("Compile(%q): %v", pattern, err)
	}
	return g
}

func TestMatch(t *testing.T) {
	for _, tt := range []struct {
		pattern string
		yes, no []string
	}{
		{"*", []string{"", "a/b", "a\nb", "\xff"}, nil},
		{"*.go", []string{".go", "a/b.go"}, []string{"a.go/b", "a.gox"}},
		{"**/x", []string{"x", "a/x", "a/b/x"}, []string{"ax", "a/ax"}},
		{"a/**/x", []string{"a/x", "a/b/c/x"}, []string{"ax", "a/bx"}},
		{"a**/x", []string{"a/x", "ab/c/x"}, []string{"ax"}},
		{"a?", []string{"aé", "a/", "a\xff"}, []string{"a", "abc"}},
		{"[a-c_]", []string{"b", "_"}, []string{"d", "-"}},
		{"[!a-c]", []string{"d", "\xff"}, []string{"b", ""}},
		{`[]\-a-]`, []string{"]", "-", "a"}, []string{`\`, "^"}},
		{"[[:alpha:]]", []string{"a]", ":]"}, []string{"b"}},
		{`\*\[`, []string{"*["}, []string{"a["}},
		{"./src/", []string{"src"}, []string{"./src/", "src/a"}},
		{"\ufffd", []string{"\ufffd"}, []string{"\xff"}},
		{strings.Repeat("*a", 50) + "b", nil, []string{strings.Repeat("a", 5000)}},
	} {
		g := compile(t, tt.pattern)
		if g.String() != tt.pattern {
			t.Errorf("String() = %q, want %q", g, tt.pattern)
		}
		for want, names := range map[bool][]string{true: tt.yes, false: tt.no} {
			for _, name := range names {
				if g.Match(name) != want {
					t.Errorf("%q matches %q: want %t", tt.pattern, name, want)
				}
			}
		}
	}
}

func TestCompileSaysWhatIsWrong(t *testing.T) {
	for pattern, want := range map[string]string{
		"": "empty", "./": "empty", "/": "empty", "[a": "never closed", "[]": "never closed", "[a-": "never closed",
		"[z-a]": "backwards", `a\`: "backslash", `[a-\`: "never closed", "[!]": "never closed",
	} {
		if _, err := Compile(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%q) = %v, want %q", pattern, err, want)
		}
	}
}

func TestLongestPatternCompiles(t *testing.T) {
	if testing.Short() {
		t.Skip("has a large input")
	}
	g := compile(t, strings.Repeat("*", maxBytes-1)+"x")
	if g.Match("a") || !g.Covers("ax") || !g.MayCoverUnder("a") {
		t.Error("a long run of stars does not match as one star does")
	}
	if _, err := Compile(strings.Repeat("a", maxBytes+1)); err == nil {
		t.Error("a pattern over the limit was accepted")
	}
}

func TestCovering(t *testing.T) {
	for _, tt := range []struct {
		pattern, path string
		covers, under bool
	}{
		{"tests", "tests/a/b", true, true},
		{"tests", "tests", true, true},
		{"tests", "tests2/a", false, false},
		{"tests", "a/tests", false, false},
		{"tests", ".", false, true},
		{"tests/*.py", "tests", false, true},
		{"tests/*.py", "src", false, false},
		{"src/[ab]/x", "src/c", false, false},
		{"**/.git", "a/.git/index", true, true},
		{"*.py", "src", false, true},
	} {
		g := compile(t, tt.pattern)
		if covers, under := g.Covers(tt.path), g.MayCoverUnder(tt.path); covers != tt.covers || under != tt.under {
			t.Errorf("%q on %q: Covers %t, MayCoverUnder %t", tt.pattern, tt.path, covers, under)
		}
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	asRegexp := strings.NewReplacer("/**/", "/(.*/)?", "*", ".*", "?", ".", "[!", "[^")
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`(a|b|\*a|\?|\[!a\]|/a|/\*\*/b){1,4}`).Draw(t, "pattern")
		g, re := compile(t, pattern), regexp.MustCompile("^"+asRegexp.Replace(pattern)+"$")
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[ab/]{0,6}`), 30, 30).Draw(t, "names") {
			if g.Match(name) != re.MatchString(name) {
				t.Fatalf("%q and %s disagree on %q", pattern, re, name)
			}
			if dir, _, ok := strings.Cut(name, "/"); ok && g.Covers(name) && !g.MayCoverUnder(dir) {
				t.Fatalf("%q covers %q, but nothing under %q", pattern, name, dir)
			}
		}
	})
}
