# prints WANT COMMAND...: ends the test unless COMMAND prints WANT.
prints() {
	want=$1
	shift
	got=$("$@")
	[ "$got" = "$want" ] && return
	echo "$*: expected '$want', got '$got'"
	exit 1
}
