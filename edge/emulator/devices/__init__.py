"""Devices that speak the real bytes, as far as the makers' drivers show them."""

from edge.emulator.devices.adc import Ad7779, Ads131e08
from edge.emulator.devices.counter import Ls7366r
from edge.emulator.devices.device import Device
from edge.emulator.devices.netft import NetFt
from edge.emulator.devices.ports import Bota, Bridge, OptoForce, Text, UdpBridge

DEVICES: dict[str, type[Device]] = {
    "bridge": Bridge,
    "bridge-udp": UdpBridge,
    "text": Text,
    "bota": Bota,
    "optoforce": OptoForce,
    "netft": NetFt,
    "ads131e08": Ads131e08,
    "ad7779": Ad7779,
    "ls7366r": Ls7366r,
}
