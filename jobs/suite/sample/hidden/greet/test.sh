. "$EVALCTL_SCORER_DIR/assert.sh"

prints 'Hello, world!' sh greet.sh world
prints 'Hello, wide world!' sh greet.sh 'wide world'
