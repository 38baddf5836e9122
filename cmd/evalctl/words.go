package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"evalctl/artifacts"
	"evalctl/artifacts/figure"
)

// splitWords reads a command as a shell would, expanding nothing, or else as a JSON list of strings.
func splitWords(line string) (words []string, err error) {
	if strings.HasPrefix(strings.TrimSpace(line), `["`) || json.Unmarshal([]byte(line), new([]string)) == nil {
		if err := json.Unmarshal([]byte(line), &words); err != nil {
			return nil, fmt.Errorf("it is not a JSON list of strings (%w)", err)
		}
	} else if words, err = shell.Split(line); err != nil {
		return nil, fmt.Errorf("it is not one command with its arguments (%w); for pipes or redirections, write sh -c '...'", err)
	}
	if len(words) == 0 {
		return nil, errors.New("it must not be empty")
	}
	return words, nil
}

// joinWords quotes words so that they can be pasted into a shell.
func joinWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		// The library also quotes keywords such as "case", which is needless in an argument.
		if quoted[i] = word; !artifacts.IsPlain(word) {
			if quoted[i], err = shell.Join(word); err != nil {
				quoted[i] = strconv.Quote(word)
			}
		}
	}
	return strings.Join(quoted, " ")
}

func count(n int, noun string) string { return figure.Plural(n, noun) }

// someOf lists the first few of ids.
func someOf(ids []string) string {
	const few = 5
	if len(ids) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:few], ", "), len(ids)-few)
	}
	return strings.Join(ids, ", ")
}
