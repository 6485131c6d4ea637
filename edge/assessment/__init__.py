"""The rules of a running assessment. Nothing here touches a device, disk, network or clock."""
