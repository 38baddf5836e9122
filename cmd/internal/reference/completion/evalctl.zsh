#compdef evalctl
_evalctl() {
	local -a found
	found=(${(f)"$(evalctl completion zsh --line="${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
	found=(${found/$'\t'/:})
	_describe evalctl found || _files
}
if [[ $funcstack[1] == _evalctl ]]; then
	_evalctl "$@" # loaded from fpath
else
	compdef _evalctl evalctl
fi
