package artifacts

import (
	"fmt"
	"strconv"
	"strings"
)

// TrialID names one trial of a run.
type TrialID struct {
	Case   string
	Repeat int // from 1
}

// String is the name of the trial's directory: the case id, escaped unless it is plain, with @N
// after it for later repeats.
func (id TrialID) String() string {
	name := escape(id.Case)
	if id.Repeat > 1 {
		name += "@" + strconv.Itoa(id.Repeat)
	}
	return name
}

// parseTrialName splits what [TrialID.String] gives. Ok is false for any other name, such as that of a
// trial that is being written.
func parseTrialName(name string) (escapedCase string, repeat int, ok bool) {
	escapedCase, number, found := strings.Cut(name, "@")
	if strings.HasPrefix(name, ".") {
		return "", 0, false
	}
	if !found {
		return escapedCase, 1, true
	}
	repeat, ok = parseNumber(number)
	return escapedCase, repeat, ok && repeat > 1
}

// parseNumber accepts only the way in which we write a number.
func parseNumber(text string) (n int, ok bool) {
	n, err := strconv.Atoi(text)
	return n, err == nil && strconv.Itoa(n) == text
}

// IsPlain reports whether name can be a file name as it is: letters, digits, '.', '_' and '-',
// starting with a letter or digit.
func IsPlain(name string) bool {
	for i := range len(name) {
		if !plainByte(name[i], i == 0) {
			return false
		}
	}
	return name != ""
}

func plainByte(c byte, first bool) bool {
	if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' {
		return true
	}
	return !first && (c == '.' || c == '_' || c == '-')
}

// maxEscaped leaves room for a repeat and an attempt in a file name of 255 bytes.
const maxEscaped = 220

func escape(id string) string {
	var b strings.Builder
	for i := range len(id) {
		if plainByte(id[i], i == 0) {
			b.WriteByte(id[i])
		} else {
			fmt.Fprintf(&b, "%%%02X", id[i])
		}
	}
	if b.Len() > maxEscaped {
		return b.String()[:maxEscaped-33] + "~" + checksum([]byte(id))[:32]
	}
	return b.String()
}
