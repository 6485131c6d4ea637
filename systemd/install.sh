#!/bin/sh
# Takes a fresh Raspberry Pi OS (64-bit, Bookworm or later) to a running node, with no network.
# Usage: sudo ./install.sh NODE_BUNDLE REPOSITORY
# Run it again to put in a renewed certificate or a changed node.yaml. Stored data is left alone.
set -eu
[ $# = 2 ] && [ -f "$1/node.yaml" ] && [ -f "$2/metadata/root.json" ] ||
    { echo "usage: $0 NODE_BUNDLE REPOSITORY (from rehabnode provision and release)" >&2; exit 2; }
[ "$(id -u)" = 0 ] || { echo "run this with sudo" >&2; exit 1; }
here=$(dirname "$0") lib=/usr/local/lib/rehabnode updates=/var/lib/rehabnode-update
umask 022

systemd-sysusers - <<END
u rehabnode - "rehabnode" /var/lib/rehabnode
u rehabnode-update - "rehabnode updater" $updates
g rehabnode-config -
m rehabnode rehabnode-config
m rehabnode-update rehabnode-config
END
systemctl stop rehabnode.service 2>/dev/null || true

# The updater reads the configuration, but only the node reads its key.
install -d -m 750 -g rehabnode-config /etc/rehabnode
cp -rT "$1" /etc/rehabnode
chown -R root:rehabnode-config /etc/rehabnode
chmod -R u=rwX,g=rX,o= /etc/rehabnode
find /etc/rehabnode -name '*.key' -exec chown rehabnode: {} + -exec chmod 400 {} +

# The launcher's few modules come out of any of the repository's bundles.
install -D -m 755 "$here/launcher.py" $lib/launcher.py
python3 - "$2" $lib <<'END'
import pathlib, sys, zipfile
bundles = pathlib.Path(sys.argv[1]).glob("targets/*-software.zip")
bundle = zipfile.ZipFile(max(bundles, key=lambda path: int(path.name.partition("-")[0])))
wheel = zipfile.ZipFile(bundle.open(next(n for n in bundle.namelist() if "/rehabnode-" in n)))
names = "__init__ errors files/__init__ files/disk update/__init__ update/bundle update/state"
wheel.extractall(sys.argv[2], [f"edge/{name}.py" for name in names.split()])
END
printf '#!/bin/sh\nexec %s %s exec "$@"\n' $lib/launcher.py $updates >/usr/local/bin/rehabnode
chmod 755 /usr/local/bin/rehabnode

install -d $updates
$lib/launcher.py $updates install "$2"
chown -hR rehabnode-update: $updates
install -d -m 2770 -o rehabnode -g rehabnode-update $updates/inbox

install -m 644 "$here"/rehabnode.service "$here"/rehabnode-update.* "$here"/rehabnode-*@.service \
    /etc/systemd/system/
install -m 644 "$here/70-rehabnode.rules" /etc/udev/rules.d/
udevadm control --reload
udevadm trigger --settle --action=add -s tty -s usb-serial -s spidev -s iio
systemctl daemon-reload
systemctl enable rehabnode.service rehabnode-update.path
sync
systemctl start rehabnode-update.path rehabnode.service ||
    { journalctl -u rehabnode.service -n 10 --no-pager; exit 1; }
echo "The node is running. Check it from a console's bundle with rehabnode doctor."
