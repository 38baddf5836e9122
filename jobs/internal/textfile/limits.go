package textfile

import "fmt"

const (
	// MaxDepth is the limit on the nesting of JSON.
	MaxDepth = 200
	// MaxMistakes is how many bad records or rows are worth reading.
	MaxMistakes = 1000
	// maxSkippedTokens is how far the end of a bad line is looked for.
	maxSkippedTokens = 100_000
)

// MaxBlank is the limit on the blank text between two records or rows of up to maxBytes. For cases it
// leaves room for a spreadsheet that is saved with its million empty rows.
func MaxBlank(maxBytes int) int { return 4 * min(max(maxBytes, 256<<10), 256<<20) }

// TooMuchBlank is the error for more than limit, which starts on line.
func TooMuchBlank(line, limit int) *Error {
	return &Error{line, "the blank text that starts here is larger than the limit of " + sizeText(limit),
		"check that this is the right file, and remove the blank lines"}
}

func sizeText(bytes int) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// TooManyMistakes is the error for giving up, on line, after [MaxMistakes].
func TooManyMistakes(line int) *Error {
	return &Error{line, "the rest is not read, after 1,000 mistakes", "check that this is the right file"}
}

func tooDeep(line int) *Error {
	cause := fmt.Sprintf("JSON is nested deeper than the limit of %d", MaxDepth)
	return &Error{line, cause, "flatten it, or store it as a string"}
}
