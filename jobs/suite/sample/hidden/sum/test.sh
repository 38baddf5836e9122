. "$EVALCTL_SCORER_DIR/assert.sh"

prints 6 sh sum.sh 1 2 3
prints 0 sh sum.sh
