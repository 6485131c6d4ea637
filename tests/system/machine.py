"""A Debian machine under qemu, with the real systemd, udev and kernel. It stands in for a Pi."""

import re
import secrets
import shutil
import socket
import subprocess
from pathlib import Path

from tests.support.broker import wait_until

TREE = Path("build/vm/root").absolute()
PACKAGES = "systemd-sysv,linux-image-amd64,python3,udev,kmod,procps"
HOST = "10.0.2.2"  # how qemu shows the guest this computer's loopback
_NETWORK = "[Match]\nName=en*\n[Network]\nAddress=10.0.2.15/24\nLinkLocalAddressing=no\n"


def _run(*command):
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)


def stick_image(path, folder):
    path.unlink(missing_ok=True)
    _run("mkfs.vfat", "-C", "-n", "REHABNODE", path, 400_000)
    _run("mcopy", "-s", "-i", path, *folder.iterdir(), "::")
    return path


class Machine:
    def __init__(self, folder, files, serial_port):
        """`files` appear in /root. `serial_port` is behind an emulated FTDI adapter."""
        if not (TREE / "usr/bin/systemctl").exists():
            TREE.parent.mkdir(parents=True, exist_ok=True)
            _run(
                "mmdebstrap",
                "--quiet",
                "--arch=amd64",
                "--variant=apt",
                f"--include={PACKAGES}",
                "bookworm",
                TREE,
            )
        if not (brief := TREE / "etc/initramfs-tools/conf.d/brief").exists():
            brief.write_text("MODULES=list\n")  # boots much sooner
            (TREE / "etc/initramfs-tools/modules").write_text("virtio_pci\nvirtio_blk\next4\n")
            _run("chroot", TREE, "update-initramfs", "-u")
        self._folder, self._serial_port, own = folder, serial_port, folder / "tree"
        _run("cp", "-a", "--reflink=auto", TREE, own)
        for name, source in files.items():
            shutil.copytree(source, own / "root" / name)
        (own / "etc/systemd/network/wired.network").write_text(_NETWORK)
        _run("systemctl", f"--root={own}", "--quiet", "enable", "systemd-networkd")
        _run("mkfs.ext4", "-q", "-d", own, folder / "disk.img", "3G")
        shutil.rmtree(own)

    def power_on(self):
        folder = self._folder
        for name in ("shell", "monitor"):
            (folder / name).unlink(missing_ok=True)
        options = {
            "accel": "tcg",
            "m": 768,
            "display": "none",
            "kernel": next(TREE.glob("boot/vmlinuz*")),
            "initrd": next(TREE.glob("boot/initrd*")),
            "append": "root=/dev/vda rw console=ttyS0 mitigations=off quiet "
            "systemd.debug_shell=ttyS1",
            "drive": f"file={folder}/disk.img,if=virtio,format=raw",
            "nic": "user,model=virtio-net-pci,ipv6=off",
            "monitor": f"unix:{folder}/monitor,server,nowait",
            "chardev": f"serial,id=bridge,path={self._serial_port}",
        }
        words = [word for name, value in options.items() for word in (f"-{name}", str(value))]
        ports = "-serial", f"file:{folder}/console", "-serial", f"unix:{folder}/shell,server,nowait"
        usb = "-device", "qemu-xhci", "-device", "usb-serial,chardev=bridge,always-plugged=on"
        self._process = subprocess.Popen(["qemu-system-x86_64", *words, *ports, *usb])
        self._shell = None

    def cut_power(self):
        """All that the guest has not written to its disk is lost."""
        self._process.kill()
        self._process.wait()

    def _connect(self, name):
        wait_until((self._folder / name).exists)
        end = socket.socket(socket.AF_UNIX)
        end.connect(str(self._folder / name))
        return end

    def _ask(self, command, timeout_s):
        mark, heard = secrets.token_hex(4), b""
        self._shell.settimeout(timeout_s)
        self._shell.sendall(f"echo {mark}''A; {command}; echo {mark}''B$?\n".encode())
        while not (found := re.search(rf"{mark}A(.*){mark}B(\d+)\s".encode(), heard, re.S)):
            heard += self._shell.recv(65536) or self._died()
        return int(found[2]), found[1].decode(errors="replace").replace("\r", "").strip()

    def _died(self):
        raise RuntimeError("qemu has ended")

    def _answers(self):
        try:
            return self._ask("stty -echo cols 500; export SYSTEMD_PAGER= SYSTEMD_COLORS=0", 2)
        except TimeoutError:
            return None

    def run(self, command, status=0, timeout_s=900):
        """As root."""
        if self._shell is None:
            self._shell = self._connect("shell")
            wait_until(self._answers, 300)
        found, output = self._ask(command, timeout_s)
        assert found == status, output
        return output

    def insert_stick(self, image):
        self._monitor = self._connect("monitor")
        self._monitor.sendall(
            f"drive_add 0 if=none,id=stick,file={image},format=raw\n"
            "device_add usb-storage,drive=stick\n".encode()
        )
