"""A site's certificate authority, its broker's settings, and a bundle for each client."""
