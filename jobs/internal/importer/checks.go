package importer

import (
	"path"
	"slices"
	"strings"
)

// inspect notes the checks of a finished case that any work would pass, with a template or without.
func (d *doubts) inspect(c value) {
	hidden, _ := c.child("hidden")
	d.inspectHidden(inlineFiles(hidden))

	// Any other expectation that cannot match fails the case, and is noticed.
	expect, _ := c.child("expect")
	for _, key := range []string{"text_not_contains", "files_forbidden"} {
		v, _ := expect.child(key)
		if v.isListAsText() || slices.ContainsFunc(v.members, member.isListAsText) {
			d.lists.add("expect." + key)
		}
	}
}

func (d *doubts) inspectHidden(files []member) {
	// Beside others, an empty file such as __init__.py may be meant.
	allBlank := !slices.ContainsFunc(files, func(file member) bool { return !isBlank(file.text) })
	for _, file := range files {
		switch {
		case file.isBlankCell(), allBlank && !file.fromTemplate:
			d.dropped.add("hidden." + file.name)
		case file.isListAsText() && path.Ext(file.name) != ".json":
			d.lists.add("hidden." + file.name)
		}
	}
}

// inlineFiles returns the files that a tree gives by their text.
func inlineFiles(tree value) []member {
	if tree.kind == object {
		return tree.members
	}
	var files []member
	for _, layer := range tree.members {
		files = append(files, inlineFiles(layer.value)...)
	}
	return files
}

// isListAsText reports whether v is text from the data that spells a list, as a table has its lists.
// In a test that is an expression that checks nothing, and in an expectation it matches nothing.
func (v value) isListAsText() bool {
	return !v.fromTemplate && looksLikeStrings(strings.TrimSpace(v.text))
}
