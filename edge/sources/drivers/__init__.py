"""A file for each kind of device. docs/hardware.md says how to add one."""

from edge.sources.drivers.bota import Bota
from edge.sources.drivers.bridge import Bridge
from edge.sources.drivers.iio import Iio
from edge.sources.drivers.ls7366r import Ls7366r
from edge.sources.drivers.netft import NetFt
from edge.sources.drivers.optoforce import OptoForce
from edge.sources.drivers.text import TextLines

AnyDriver = Bota | Bridge | Iio | Ls7366r | NetFt | OptoForce | TextLines
