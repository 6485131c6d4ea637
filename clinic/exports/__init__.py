"""The archive in other people's formats. Each export holds one result in memory at a time."""

NOTHING = "no result matches; emulated, replayed and practice ones count only when asked for"
