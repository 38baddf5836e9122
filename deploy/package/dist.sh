#!/bin/sh
# Builds dist/ for each OS/ARCH given. make dist runs it, and sets GO, NFPM, TAGS and LDFLAGS.
set -eu
umask 022

VERSION=$(sed -n 's/^const Version = "\(.*\)"$/\1/p' cmd/internal/cmdline/cmdline.go)
: "${VERSION:?cmd/internal/cmdline/cmdline.go declares no Version}"
export VERSION

# stage puts one platform's files in dist/stage, for the archive and the package alike.
stage() {
	mkdir -p dist/stage/completions
	CGO_ENABLED=0 GOOS=$1 GOARCH=$2 $GO build -trimpath -tags "$TAGS" -ldflags "-s -w $LDFLAGS" \
		-o dist/stage/ ./cmd/evalctl ./cmd/evalctl-worker
	cp cmd/internal/reference/completion/* dist/stage/completions/
	cp -R README.md CONTRIBUTING.md docs deploy dist/stage/
	mv dist/stage/deploy/man dist/stage/
	rm -r dist/stage/deploy/package
	find dist/stage -name '*.go' -exec rm {} +
}

deb() {
	mkdir dist/man
	for page in dist/stage/man/*; do
		gzip -9n <"$page" >"dist/man/${page##*/}.gz"
	done
	ARCH=$1 $NFPM package --config deploy/package/nfpm.yaml --packager deb --target dist/
	rm -r dist/man
}

# archive records root as the owner, in place of whoever builds.
archive() {
	case $(tar --version) in
	*GNU*) owner='--owner=0 --group=0' ;;
	*) owner='--uid 0 --gid 0' ;;
	esac
	mv dist/stage "dist/$1"
	# shellcheck disable=SC2086 # two options
	tar -C dist $owner --numeric-owner -czf "dist/$1.tar.gz" "$1"
	rm -r "dist/${1:?}"
}

rm -rf dist
for platform; do
	os=${platform%/*} arch=${platform#*/}
	echo "building $platform"
	stage "$os" "$arch"
	if [ "$os" = linux ]; then
		deb "$arch"
	fi
	archive "evalctl_${VERSION}_${os}_$arch"
done

cd dist
if command -v sha256sum >/dev/null; then
	sha256sum evalctl_* >checksums.txt
else
	shasum -a 256 evalctl_* >checksums.txt
fi
cat checksums.txt
