. "$EVALCTL_SCORER_DIR/assert.sh"

prints 123 sh count.sh 3
prints 1 sh count.sh 1
prints '' sh count.sh 0
