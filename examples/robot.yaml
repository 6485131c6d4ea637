# A planar robot with InMotion2 geometry, whose controller sends bridge frames over Ethernet.
node: ward3-robot
rig: inmotion2
state_dir: /var/lib/rehabnode
broker:
  url: mqtts://broker.clinic.example
sources:
  - type: bridge
    udp: 192.0.2.10:5000
    channels: 2
    sensors:
      hand:
        type: two_link
        channels: [0, 1]
        link_m: [0.4064, 0.51435]
        counts_per_turn: [65536, -65536]
        offset_rad: [0, 0]           # `rehabnode calibrate encoders` finds them
        base_m: [0, 0.6]

# With incremental encoders wired to the Pi, the source is:
#  - type: ls7366r
#    name: counters
#    chips: [/dev/spidev0.0, /dev/spidev0.1]
#    sensors:
#      hand: {type: two_link, incremental: true, channels: [0, 1], ...}
