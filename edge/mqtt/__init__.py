"""The messages between a node and the clinic, and the connection that carries them."""
