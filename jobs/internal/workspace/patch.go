package workspace

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"evalctl/jobs/internal/redact"
)

// maxLines bounds the memory of a comparison by lines. A longer text is written as binary.
const maxLines = 100_000

// patcher writes the format of `git diff --binary --full-index`.
type patcher struct {
	root      string
	r         *redact.Redactor
	remaining limits
	section   bytes.Buffer
	deflate   *zlib.Writer // costly to make, so shared between files
}

// writePatch writes the changes that git can express and that fit, and returns those that did not.
func writePatch(w io.Writer, root string, changes []*change, r *redact.Redactor, l limits) (pathCount, error) {
	var skipped pathCount
	if len(changes) == 0 {
		return skipped, nil
	}
	out := bufio.NewWriter(w)
	p := &patcher{root: root, r: r, remaining: l}
	for _, c := range changes {
		if !c.before.hasContent() && !c.after.hasContent() {
			continue
		}
		p.section.Reset()
		whole, err := p.change(c)
		if err != nil {
			return skipped, err
		}
		if !whole {
			skipped.add(r.String(c.name))
		}
		p.remaining.patchBytes -= p.section.Len()
		if _, err := p.section.WriteTo(out); err != nil {
			return skipped, err
		}
	}
	return skipped, out.Flush()
}

// change always writes a deletion, since other entries may need the name to be free.
func (p *patcher) change(c *change) (whole bool, err error) {
	if p.r.String(c.name) != c.name || gitRefuses(c.name, c.before.isLink() || c.after.isLink()) {
		return false, nil
	}
	after, err := nodeAt(under(p.root, c.name), c.after)
	if err != nil {
		return false, err
	}
	var before node
	switch {
	case c.before.kind() == after.kind():
		before = *c.before
	case c.before.hasContent():
		if err := p.entry(c.name, *c.before, node{}); err != nil {
			return false, err
		}
	}
	if !after.hasContent() {
		return true, nil
	}
	if !p.fits(after) {
		return false, nil
	}
	return true, p.entry(c.name, before, after)
}

func (p *patcher) fits(n node) bool {
	return n.size <= min(p.remaining.patchFileBytes, int64(p.remaining.patchBytes))
}

// entry writes the change from before to after, which are of one kind unless one is absent.
func (p *patcher) entry(name string, before, after node) error {
	// This is the id of the fixture's file as it is, secrets and all, or git would refuse it.
	oldID, err := blobID(before)
	if err != nil {
		return err
	}
	newText, err := p.text(after)
	if err != nil {
		return err
	}
	redacted := node{stat: stat{mode: after.mode, size: int64(len(newText))}, text: newText}
	newID, err := blobID(redacted)
	if err != nil {
		return err
	}
	body := ""
	if oldID != newID && before.size+redacted.size > 0 {
		body, err = p.body(name, before, redacted)
		if err != nil {
			return err
		}
	}
	oldMode, newMode := gitMode(before.stat), gitMode(after.stat)
	if body == "" && oldMode == newMode {
		return nil // git does not record this kind of change
	}
	fmt.Fprintf(&p.section, "diff --git %s %s\n", gitQuote("a/"+name), gitQuote("b/"+name))
	p.header(oldMode, newMode, oldID+".."+newID, body != "")
	p.section.WriteString(body)
	return nil
}

func (p *patcher) header(oldMode, newMode, ids string, hasBody bool) {
	switch {
	case oldMode == "":
		fmt.Fprintf(&p.section, "new file mode %s\nindex %s\n", newMode, ids)
	case newMode == "":
		fmt.Fprintf(&p.section, "deleted file mode %s\nindex %s\n", oldMode, ids)
	case oldMode == newMode:
		fmt.Fprintf(&p.section, "index %s %s\n", ids, oldMode)
	default:
		fmt.Fprintf(&p.section, "old mode %s\nnew mode %s\n", oldMode, newMode)
		if hasBody {
			fmt.Fprintf(&p.section, "index %s\n", ids)
		}
	}
}

// body gives hunks if both sides are text. Otherwise it gives the whole new content and then, for
// `git apply -R`, the whole old content unless that is too large.
func (p *patcher) body(name string, before, after node) (string, error) {
	if !p.fits(before) {
		return p.binary(after.text)
	}
	old, err := p.text(before)
	if err != nil {
		return "", err
	}
	if !isText(old) || !isText(after.text) {
		return p.binary(after.text, old)
	}
	return udiff.ToUnified(label("a/"+name, before), label("b/"+name, after),
		old, udiff.Lines(old, after.text), udiff.DefaultContextLines)
}

func (p *patcher) binary(contents ...string) (string, error) {
	body := "GIT binary patch\n"
	for _, content := range contents {
		hunk, err := p.literal(content)
		if err != nil {
			return "", err
		}
		body += hunk
	}
	return body, nil
}

func (p *patcher) literal(content string) (string, error) {
	var packed bytes.Buffer
	if p.deflate == nil {
		p.deflate = zlib.NewWriter(nil)
	}
	p.deflate.Reset(&packed)
	if _, err := io.WriteString(p.deflate, content); err != nil {
		return "", err
	}
	err := p.deflate.Close()
	return fmt.Sprintf("literal %d\n%s\n", len(content), base85Lines(packed.Bytes())), err
}

func (p *patcher) text(n node) (string, error) {
	var b strings.Builder
	b.Grow(int(n.size))
	_, err := n.copyTo(&b, p.r)
	return b.String(), err
}

func isText(s string) bool {
	return utf8.ValidString(s) && !strings.Contains(s, "\x00") && strings.Count(s, "\n") <= maxLines
}

func label(name string, n node) string {
	if !n.exists() {
		return "/dev/null"
	}
	return gitQuote(name)
}
