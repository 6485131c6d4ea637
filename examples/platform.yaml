# An isometric platform, with a different kind of device for each of six sensors.
node: ward3-platform
rig: platform-a
state_dir: /var/lib/rehabnode
calibration: calibration.yaml        # `rehabnode calibrate` writes it
broker:
  url: mqtts://broker.clinic.example
sources:
  - type: iio                        # an ATI Nano17 on an ADS131E08
    name: adc0
    device: /sys/bus/spi/devices/spi0.0
    channels: 6
    rate_hz: 1000
    sensors:
      thumb: {type: six_axis, attenuation: 5}
  - type: optoforce
    name: opto
    port: /dev/serial/by-id/usb-OptoForce_DAQ-if00
    counts_per_n: [210, 190, 48]     # from its sensitivity report
    counts_per_nm: [9000, 9500, 12000]
    sensors:
      index: {type: six_axis}
  - type: bota
    name: bota
    port: /dev/serial/by-id/usb-FTDI_Rokubi-if00-port0
    rate_hz: 400
    sensors:
      middle: {type: six_axis}
  - type: netft
    name: netft
    host: 192.0.2.11
    rate_hz: 1000
    sensors:
      arm: {type: six_axis}
  - type: text
    name: sketch
    port: /dev/serial/by-id/usb-Arduino_Due-if00
    channels: 6
    rate_hz: 100
    sensors:
      foot: {type: six_axis, limits_counts: [0, 4095]}
  - type: bridge
    port: /dev/serial/by-id/usb-Teensy-if00
    channels: 6
    sensors:
      seat: {type: six_axis, limits_counts: [-8388608, 8388607], volts_per_count: 1.43e-6}
