package textfile_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"evalctl/jobs/internal/textfile"
)

func decode(raw string) (string, error) {
	text, err := io.ReadAll(textfile.Decode(iotest.HalfReader(strings.NewReader(raw))))
	return string(text), err
}

func TestDecode(t *testing.T) {
	western := []string{"", "id", "café", "„Fuß“ und «\u00a0café\u00a0», 5 €", strings.Repeat("x", 9000) + "é"}
	all := append([]string{"id\n" + strings.Repeat("日本語", 50), "質問,答え\n一,二\n", strings.Repeat("a😀é", 5000)}, western...)
	for name, tt := range map[string]struct {
		encoding encoding.Encoding
		texts    []string
	}{
		"UTF-8":             {unicode.UTF8, append([]string{"a\x00b,c"}, all...)},
		"UTF-8 with BOM":    {unicode.UTF8BOM, all},
		"UTF-16LE":          {unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), all},
		"UTF-16BE":          {unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), all},
		"UTF-16LE with BOM": {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), all},
		"UTF-16BE with BOM": {unicode.UTF16(unicode.BigEndian, unicode.UseBOM), all},
		"Windows-1252":      {charmap.Windows1252, western},
	} {
		for _, want := range tt.texts {
			raw, err := tt.encoding.NewEncoder().String(want)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := decode(raw); got != want || err != nil {
				t.Errorf("%s: got %.40q, %v; want %.40q", name, got, err, want)
			}
		}
	}
}

func TestDecodeRefusesToGuess(t *testing.T) {
	for raw, want := range map[string]string{
		"é\r\n\r\xe9":           "line 3: byte 0xE9 is not UTF-8",
		"\xe9\né":               "line 2: 'é' is UTF-8",
		"\uFEFF\xe9":            "line 1: byte 0xE9 is not UTF-8",
		"é\n\xe6\x97":           "line 2: byte 0xE6 is not UTF-8",
		"\n\x81":                "line 2: byte 0x81 is neither",
		"\xff\xfe\n\x00a":       "line 2: the UTF-16 text holds half",
		"\xff\xfe\x00\xd8a\x00": "line 1: the UTF-16 text holds half",
		"\xff\xfe\x00\x00":      "line 1: the file is UTF-32",
		"\xe9" + strings.Repeat("\r\n", 5000) + "日": "line 5001: '日' is UTF-8",
	} {
		var textErr *textfile.Error
		if _, err := decode(raw); !errors.As(err, &textErr) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", raw, err, want)
		}
	}
}

func TestDecodeAs(t *testing.T) {
	for _, tt := range []struct {
		stated    encoding.Encoding
		raw, want string
	}{
		{charmap.Windows1251, "\xe4\xe0", "да"},
		{charmap.Windows1251, "\uFEFFда", "да"},
		{charmap.Windows1251, "a\n\x98", "line 2: the text is not in the stated encoding"},
		{charmap.Windows1252, "caf\xe9", "café"},
		{unicode.UTF8, "a\uFFFD", "a\uFFFD"},
		{unicode.UTF8, "\n\ncaf\xe9 ", "line 3: the text is not in the stated encoding"},
	} {
		text := textfile.DecodeAs(strings.NewReader(tt.raw), tt.stated)
		got, err := io.ReadAll(text)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != tt.want || text.Warnings("", "") != nil {
			t.Errorf("%q as %v: got %q, want %q, with nothing assumed", tt.raw, tt.stated, got, tt.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"é", "\xe9\xdf\x93", "\xfe\xff\xd8\x3d\xde\x00", "a\x00b\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		got, err := decode(raw)
		if !utf8.ValidString(got) {
			t.Fatalf("%q is not UTF-8", got)
		}
		if utf8.ValidString(raw) && !strings.Contains(raw, "\x00") &&
			(err != nil || got != strings.TrimPrefix(raw, "\uFEFF")) {
			t.Fatalf("UTF-8 became %q, %v", got, err)
		}
	})
}

func TestAssumedEncodingIsReported(t *testing.T) {
	for raw, want := range map[string]string{
		"{}\n{\"a\":\"é\"}":                             "",
		"\xff\xfe{\x00}\x00":                            "",
		"{}\r\n{\"a\":\"\xee\xf8\"}\n{\"a\":\"\xe8\"}":  "f:2: ",
		strings.Repeat("{}\r\n", 5000) + "{\"\xe9\":1}": "f:5001: ",
	} {
		text := textfile.Decode(strings.NewReader(raw))
		for _, err := range textfile.Records(text, 100) {
			if err != nil {
				t.Fatal(err)
			}
		}
		got := text.Warnings("f", "convert it")
		if (len(got) == 0) != (want == "") || want != "" && !strings.HasPrefix(got[0].Message, want) {
			t.Errorf("%.20q: got %v, want %q", raw, got, want)
		}
	}
}

func TestHasLines(t *testing.T) {
	if !textfile.HasLines(endless('\n'), 1_000_000, 100) || !textfile.HasLines(strings.NewReader("a\nb\n"), 2, 100) {
		t.Error("lines were missed")
	}
	if textfile.HasLines(endless(0), 1, 1<<20) || textfile.HasLines(strings.NewReader("a\nb"), 2, 100) {
		t.Error("lines were invented")
	}
}
