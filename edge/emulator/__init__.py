"""Emulated devices and simulated people. They share no decoding code with the node's drivers."""
