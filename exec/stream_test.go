package exec

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestCaptureMatchesSlicingTheWhole(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for range 5000 {
		c := capture{headCap: random.IntN(20), tailCap: random.IntN(20)}
		var whole []byte
		for range random.IntN(10) {
			chunk := make([]byte, random.IntN(30))
			_, _ = source.Read(chunk)
			c.add(chunk)
			whole = append(whole, chunk...)
		}
		head := whole[:min(c.headCap, len(whole))]
		tail := whole[max(len(head), len(whole)-c.tailCap):]
		got := c.output()
		if !bytes.Equal(got.Head, head) || !bytes.Equal(got.Tail, tail) || got.Size != int64(len(whole)) {
			t.Fatalf("caps %d and %d of %v: got %v", c.headCap, c.tailCap, whole, got)
		}
	}
}
