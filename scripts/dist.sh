#!/bin/sh
# Builds an archive and a Debian package for each architecture, and their checksums.
# 'make dist' runs it as: dist.sh VERSION FOLDER ARCH...
set -eu
umask 022
version=$1 out=$2
shift 2
for program in dpkg-deb gzip sha256sum tar; do
	command -v $program >/dev/null || { echo "make dist needs $program" >&2; exit 1; }
done

# One time for every file, so that a commit always gives the same bytes.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

# dpkg wants a digit first, and must see a later build as newer. A tilde sorts before a release.
case $version in
v[0-9]*) number=$(echo "${version#v}" | sed -E 's/-([0-9]+)-g/+\1.g/; s/-dirty$/+dirty/; s/-/~/g') ;;
*) number=0~$(date -u -d "@$SOURCE_DATE_EPOCH" +%Y%m%d%H%M%S).$(printf %s "$version" | tr -c 'A-Za-z0-9' .) ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/out" "$out"

build() { CGO_ENABLED=0 "${GO:-go}" build -trimpath -buildvcs=false -ldflags "-s -w -X main.version=$version" "$@" ./cmd/sandboxfs; }

# What every architecture has beneath its prefix.
common() {
	share=$work/common/share
	build -o "$work/sandboxfs"
	build -o "$work/manual" -tags manual
	mkdir -p "$share/man/man1" "$share/bash-completion/completions" "$share/zsh/site-functions" "$share/fish/vendor_completions.d"
	"$work/manual" "$share/man/man1"
	gzip -9n "$share"/man/man1/*
	"$work/sandboxfs" completion bash >"$share/bash-completion/completions/sandboxfs"
	"$work/sandboxfs" completion zsh >"$share/zsh/site-functions/_sandboxfs"
	"$work/sandboxfs" completion fish >"$share/fish/vendor_completions.d/sandboxfs.fish"
	install -D -m 644 -t "$share/doc/sandboxfs" LICENSE README.md CHANGELOG.md
	install -D -m 644 -t "$share/doc/sandboxfs/docs" docs/*.md
	install -D -m 644 -t "$share/doc/sandboxfs/configs" configs/Containerfile configs/*.yaml configs/*.json
	install -D -m 644 -t "$share/sandboxfs/apparmor" configs/apparmor/sandboxfs
	install -D -m 644 -t "$work/common/lib/systemd/system" configs/systemd/*
}

archive() {
	tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -czf "$work/out/$1.tar.gz" "$1"
}

package() {
	deb=$work/deb-$2
	install -D -m 755 -t "$deb/DEBIAN" scripts/deb/postinst scripts/deb/postrm
	mv "$work/$1" "$deb/usr"
	mv "$deb/usr/share/zsh/site-functions" "$deb/usr/share/zsh/vendor-completions"
	ln -s LICENSE "$deb/usr/share/doc/sandboxfs/copyright"
	size=$(find "$deb/usr" -type f -exec cat {} + | wc -c)
	sed "s/@VERSION@/$number/; s/@ARCH@/$2/; s/@SIZE@/$((size / 1024))/" scripts/deb/control >"$deb/DEBIAN/control"
	(cd "$deb" && find usr -type f -exec md5sum {} + | LC_ALL=C sort -k 2 >DEBIAN/md5sums)
	find "$deb" -exec touch -h -d "@$SOURCE_DATE_EPOCH" {} +
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$deb" "$work/out/sandboxfs_${number}_$2.deb" >/dev/null
}

common
for arch; do
	name=sandboxfs-$version-linux-$arch
	cp -R "$work/common" "$work/$name"
	(export GOOS=linux GOARCH="$arch" && build -o "$work/$name/bin/sandboxfs")
	archive "$name"
	package "$name" "$arch"
done
(cd "$work/out" && sha256sum sandboxfs* >SHA256SUMS)
mv "$work"/out/* "$out"
cat "$out/SHA256SUMS"
