#!/bin/sh
# Cross-builds the kernels for aarch64 and runs their tests on an emulated Pi 4 CPU, on the NEON
# path. Usage: arm.sh VENV_BIN. Needs qemu-user, gcc-aarch64-linux-gnu and mmdebstrap.
set -eu
if [ "$(uname -m)" = aarch64 ]; then
    echo "This machine is aarch64: make test has run the NEON path."
    exit
fi
for tool in qemu-aarch64 aarch64-linux-gnu-gcc mmdebstrap; do
    command -v $tool >/dev/null ||
        { echo "This needs: sudo apt install qemu-user gcc-aarch64-linux-gnu mmdebstrap"; exit 1; }
done

arm=$PWD/build/arm
mkdir -p "$arm"
if [ ! -e "$arm/ready" ]; then
    rm -rf "$arm/root" "$arm/site"
    mmdebstrap --quiet --variant=extract --arch=arm64 \
        --include=python3,libpython3-dev,libstdc++6,libffi8 bookworm "$arm/root"
    "$1/pip" install --quiet --target "$arm/site" --python-version 3.11 --only-binary :all: \
        --platform manylinux_2_34_aarch64 --platform manylinux_2_28_aarch64 \
        --platform manylinux2014_aarch64 \
        'numpy<2' tflite-runtime cffi msgspec pyyaml scipy scikit-learn statsmodels pytest pytest-timeout
    touch "$arm/ready"
fi

rm -rf "$arm/copy"
mkdir "$arm/copy"
cp -r edge native calibration clinic rehabnode tests setup.py pyproject.toml README.md "$arm/copy"
"$1/python" -m tests.system.catalogue_across_cpus write "$arm/x86.json"
cd "$arm/copy"
CC=aarch64-linux-gnu-gcc LDSHARED='aarch64-linux-gnu-gcc -shared' \
    CFLAGS="-I$arm/root/usr/include/python3.11 -idirafter $arm/root/usr/include" \
    "$1/python" setup.py --quiet build_ext --inplace --force

emulated() {
    env -u OPENBLAS_CORETYPE PYTHONPATH="$arm/site" \
        qemu-aarch64 -cpu cortex-a72 -L "$arm/root" "$arm/root/usr/bin/python3.11" "$@"
}
emulated -m tests.system.catalogue_across_cpus compare "$arm/x86.json"
emulated -m pytest -q --timeout=1800 -k 'not portable' tests/native

# The bundle for a Pi, installed with no network by the launcher, as on a node.
cd "$OLDPWD"
site=$arm/update
rm -rf "$site"
mkdir -p "$site/node"
where="--repo $site/repo --keys $site/keys"
CFLAGS="-I$arm/root/usr/include/python3.11 -idirafter $arm/root/usr/include" \
    "$1/rehabnode" release build --arch aarch64 --python 3.11 --out "$site/bundle.zip"
"$1/rehabnode" release init $where >/dev/null
"$1/rehabnode" release add software "$site/bundle.zip" $where
offline() {
    unshare --net --map-root-user env -u OPENBLAS_CORETYPE PYTHONPATH="$path" \
        qemu-aarch64 -cpu cortex-a72 -L "$arm/root" "$arm/root/usr/bin/python3.11" -S -P "$@"
}
path=$arm/copy offline systemd/launcher.py "$site/node" install "$site/repo"
path=$(echo "$site"/node/releases/*/site) offline -m rehabnode update --self-test
