"""The whole product on one computer, with simulated people and emulated rigs."""
