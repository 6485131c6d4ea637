"""The only package that touches cffi. Everything else sees arrays, floats and names.

cffi releases the GIL for every call, so threads run kernels side by side.
"""
