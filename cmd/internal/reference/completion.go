package reference

import "embed"

//go:embed completion
var scripts embed.FS

// Shells lists the shells that have a completion script.
func Shells() []string { return []string{"bash", "zsh", "fish"} }

// CompletionScript returns a shell's script, if it has one. A script holds no verbs or flags: it
// asks the installed evalctl, and offers file names when that has nothing to say.
func CompletionScript(shell string) (script string, ok bool) {
	data, err := scripts.ReadFile("completion/evalctl." + shell)
	return string(data), err == nil
}
