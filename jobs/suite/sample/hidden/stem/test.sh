. "$EVALCTL_SCORER_DIR/assert.sh"

prints notes sh stem.sh notes.txt
prints backup.tar sh stem.sh backup.tar.gz
