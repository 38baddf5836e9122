# fish completion for evalctl
function __evalctl_complete
    set -l line (commandline -cp | string collect)
    evalctl completion fish --line="$line" 2>/dev/null | string match -r '.+'
    or __fish_complete_path (commandline -ct)
end
complete -c evalctl -f -a '(__evalctl_complete)'
