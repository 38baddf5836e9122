package redact

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func patterns(sources ...string) (all []*regexp.Regexp) {
	for _, s := range sources {
		all = append(all, regexp.MustCompile(s))
	}
	return all
}

func copied(t rapid.TB, r *Redactor, text string) string {
	t.Helper()
	var out strings.Builder
	redacted, err := r.Copy(&out, iotest.HalfReader(strings.NewReader(text)))
	if err != nil || redacted != (out.String() != text) {
		t.Fatalf("Copy = %t, %v", redacted, err)
	}
	return out.String()
}

func TestNothingToRedact(t *testing.T) {
	r := New([]string{""}, nil)
	out, redacted := r.Slice([]byte("abc"), 1, 2)
	if r != nil || r.Margin() != 0 || r.String("a") != "a" || string(out) != "b" || redacted || copied(t, r, "a") != "a" {
		t.Errorf("Redactor %v changed something", r)
	}
}

func TestString(t *testing.T) {
	r := New([]string{"abab", "secret", "retry"}, patterns(`sk-\d+`, `z*`))
	for text, want := range map[string]string{
		"":                "",
		"plain":           "plain",
		"a secret, sk-12": "a [REDACTED], [REDACTED]",
		"<ababab>":        "<[REDACTED]>",
		"<secretry>":      "<[REDACTED]>",
		"<secretsk-1z>":   "<[REDACTED]>",
	} {
		if got := r.String(text); got != want || copied(t, r, text) != want {
			t.Errorf("String(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONSpellings(t *testing.T) {
	const secret = "a/\"é<\n😀\x1b"
	inGo, err := json.Marshal(secret)
	if err != nil {
		t.Fatal(err)
	}
	r := New([]string{secret}, nil)
	for _, text := range []string{
		string(inGo),
		`"a/\"é<\n😀\u001b"`,
		`"a/\"\u00e9<\n\ud83d\ude00\u001b"`,
		`"a\/\"\u00E9<\n\uD83D\uDE00\u001B"`,
	} {
		if got := r.String(text); got != `"[REDACTED]"` || r.Margin() < len(text)-2 {
			t.Errorf("String(%s) = %s, with margin %d", text, got, r.Margin())
		}
	}
}

func TestSlice(t *testing.T) {
	r, text := New([]string{"secret"}, nil), []byte("a secret b")
	for _, tt := range []struct {
		from, to int
		want     string
	}{{0, 3, "a [REDACTED]"}, {7, 10, "[REDACTED] b"}, {4, 5, "[REDACTED]"}, {0, 2, "a "}, {8, 10, " b"}, {4, 4, ""}} {
		out, redacted := r.Slice(text, tt.from, tt.to)
		if string(out) != tt.want || redacted != strings.Contains(tt.want, mark) {
			t.Errorf("Slice(%d, %d) = %q, %t", tt.from, tt.to, out, redacted)
		}
		if !redacted && len(out) > 0 && &out[0] != &text[tt.from] {
			t.Errorf("Slice(%d, %d) made a copy", tt.from, tt.to)
		}
	}
}

func TestCopyFindsASecretAtEveryOffsetOfABorder(t *testing.T) {
	r := New([]string{"sec\nret"}, nil)
	for n := chunk; n < chunk+5*r.Margin(); n++ {
		pad := strings.Repeat(".", n)
		if got := copied(t, r, pad+"sec\nretsec\nret"+pad); got != pad+mark+pad {
			t.Fatalf("at %d: %q", n, strings.Trim(got, "."))
		}
	}
}

func TestCopyHidesSecretsLongerThanItsBuffer(t *testing.T) {
	long := strings.Repeat("abc", chunk)
	for _, r := range []*Redactor{New([]string{"key=", "abcabc"}, nil), New(nil, patterns(`key=\S+`))} {
		if got := copied(t, r, "< key="+long+" >"); got != "< [REDACTED] >" {
			t.Errorf("got %d bytes: %.40q", len(got), got)
		}
	}
}

func TestCopyAgreesWithString(t *testing.T) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "25")); err != nil {
		t.Fatal(err)
	}
	r := New([]string{"abab", "b\na"}, patterns(`'[^']{0,9}'`))
	rapid.Check(t, func(t *rapid.T) {
		// The dense part straddles the first cut.
		unit := rapid.StringMatching(`[ab'\n.]{1,12}`).Draw(t, "unit")
		pad := strings.Repeat(".", chunk+3*r.Margin()-rapid.IntRange(0, 200).Draw(t, "shift"))
		text := pad + strings.Repeat(unit, 200) + pad
		if copied(t, r, text) != r.String(text) {
			t.Fatal("they differ")
		}
	})
}

func TestCopyReportsFailures(t *testing.T) {
	r := New([]string{"secret"}, nil)
	if _, err := r.Copy(io.Discard, iotest.ErrReader(io.ErrNoProgress)); !errors.Is(err, io.ErrNoProgress) {
		t.Errorf("reading: %v", err)
	}
	reader, closed := io.Pipe()
	_ = reader.Close()
	if _, err := r.Copy(closed, strings.NewReader("a")); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("writing: %v", err)
	}
}
