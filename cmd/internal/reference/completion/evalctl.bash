# bash completion for evalctl
_evalctl() {
	local word
	COMPREPLY=()
	while IFS=$'\t' read -r word _; do
		# bash ends a word at "=", and wants only what follows.
		COMPREPLY+=("${word#*=}")
	done < <(evalctl completion bash --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -o default -F _evalctl evalctl
