#!/usr/bin/env bash
# Builds the image without a Docker engine and uses it as its own user, through its entry point: a few steps of
# training, SIGTERM as `docker stop` sends it, the resumed rest, the shipped model's server, and with --demo the demo.
# Needs root, buildah, debootstrap, curl, a free port 8501 and 15 GB.
# Usage: tools/check_container.sh MULTI30K_FOLDER [--demo]
set -euo pipefail
data=$(realpath "$1")
project=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
chmod 755 "$work"
trap 'rm -rf --one-file-system "$work"' EXIT
export BUILDAH_ISOLATION=chroot
buildah=(buildah --root "$work/storage" --runroot "$work/state" --storage-driver vfs)

debootstrap --variant=minbase --include=python3.14-venv,ca-certificates testing "$work/base" >"$work/base.log"
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$base" "$work/base" /
"${buildah[@]}" config --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$base"
"${buildah[@]}" commit --quiet --rm "$base" localhost/base

# This machine's certificates are lent to the build and the run; they do not enter the image.
bundle=/etc/ssl/certs/ca-certificates.crt
printf '[global]\ncert = %s\nquiet = 1\n' "$bundle" >"$work/pip.conf"
"${buildah[@]}" build --build-arg BASE_IMAGE=localhost/base --tag mmnmt \
    --volume "$bundle:$bundle:ro" --volume "$work/pip.conf:/etc/pip.conf:ro" "$project"

container=$("${buildah[@]}" from mmnmt)
entry=$("${buildah[@]}" inspect --type image --format '{{index .OCIv1.Config.Entrypoint 0}}' mmnmt)
run=("${buildah[@]}" run --volume "$bundle:$bundle:ro" --env "SSL_CERT_FILE=$bundle")
for name in $(compgen -e HF_HUB_); do run+=(--env "$name=${!name}"); done
[ "$("${run[@]}" "$container" -- id -u)" != 0 ]

# The first lines of each split keep feature extraction short.
install -d -m 777 "$work/runs" "$work/data/data/task1/"{raw,image_splits} "$work/data/images"
for split in train val test_2016_flickr; do
    for language in en de; do
        zcat "$data/data/task1/raw/$split.$language.gz" | sed -n 1,80p | gzip >"$work/data/data/task1/raw/$split.$language.gz"
    done
    head -n 80 "$data/data/task1/image_splits/$split.txt" | tee "$work/data/data/task1/image_splits/$split.txt" |
        while read -r name; do [ ! -e "$data/images/$name" ] || cp "$data/images/$name" "$work/data/images"; done
done
train=("${run[@]}" --volume "$work/data:/data:ro" --volume "$work/runs:/runs" "$container" -- "$entry" train
    --config pre_attention.yaml --set data.missing_images=skip --set images.weights=timm/resnet50.a1_in1k
    --set train.log_every=1 --set train.max_steps=12)

"${train[@]}" &
until [ -s "$work/runs/pre_attention/metrics.jsonl" ]; do kill -0 $! && sleep 0.2; done
pkill -TERM --uid 1000 --full "^/opt/mmnmt/bin/python.* train --config pre_attention.yaml"
if wait $!; then echo "The run ended before it could be stopped." >&2 && exit 1; fi
[ -s "$work/runs/pre_attention/checkpoint.safetensors" ]
[ ! -e "$work/runs/pre_attention/report.json" ]
"${train[@]}"
[ "$(stat -c %u "$work/runs/pre_attention/report.json")" = 1000 ]

"${run[@]}" "$container" -- "$entry" serve en-de-small &
until curl --silent --fail --noproxy '*' --output /dev/null http://127.0.0.1:8501/health; do kill -0 $! && sleep 1; done
curl --silent --noproxy '*' --data '{"instances": [{"text": "A dog runs."}]}' \
    http://127.0.0.1:8501/v1/models/mmnmt:predict | grep "Ein Hund"
pkill -TERM --uid 1000 --full "^/opt/mmnmt/bin/python.* serve en-de-small"
wait $! || true

if [ "${2:-}" = --demo ]; then "${run[@]}" "$container" -- "$entry" demo; fi
echo "The image works."
