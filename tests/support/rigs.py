from edge.sensors import TwoLink

INMOTION2 = TwoLink((0, 1), (0.4064, 0.51435), (65536, -65536), (0.711283, 1.561588), (0, 0.6))
