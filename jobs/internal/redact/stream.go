package redact

import (
	"bytes"
	"io"
	"slices"
)

// chunk is about how much of a stream is searched at a time.
const chunk = 128 << 10

// Copy copies src to w without its secrets, in bounded memory.
//
// A long stream is searched in pieces, cut between secrets and if possible between lines. A
// pattern's ^ also matches at the start of each piece.
func (r *Redactor) Copy(w io.Writer, src io.Reader) (redacted bool, err error) {
	if r == nil {
		_, err := io.Copy(w, src)
		return false, err
	}
	var (
		pending bytes.Buffer
		known   []span
		window  = chunk + 4*r.margin
	)
	for {
		if _, err := pending.ReadFrom(io.LimitReader(src, int64(window-pending.Len()))); err != nil {
			return redacted, err
		}
		text := pending.Bytes()
		secrets := r.find(text, known)
		last, cut := len(text) < window, len(text)
		if !last {
			cut = r.safeCut(text, secrets)
		}
		if cut == 0 && !last {
			known = r.shorten(&pending, secrets[0])
			continue
		}
		out, found := replace(text, secrets, 0, cut)
		redacted = redacted || found
		if _, err := w.Write(out); err != nil || last {
			return redacted, err
		}
		pending.Next(cut)
		known = nil
	}
}

// safeCut returns how much of text can be written, whatever follows it.
func (r *Redactor) safeCut(text []byte, secrets []span) int {
	cut := len(text) - r.margin
	if i := bytes.LastIndexByte(text[:cut], '\n'); i > chunk/2+2*r.margin {
		cut = i + 1
	}
	for _, s := range secrets {
		if s.start < cut && cut < s.end {
			return s.start
		}
	}
	return cut
}

// shorten makes room by dropping the middle of a secret that starts the buffer and fills much of
// it. Its two ends stay, so that a pattern such as `key=\S+` goes on matching.
func (r *Redactor) shorten(pending *bytes.Buffer, secret span) []span {
	text := slices.Delete(pending.Bytes(), r.margin, secret.end-r.margin)
	pending.Truncate(len(text))
	return []span{{0, 2 * r.margin}}
}
