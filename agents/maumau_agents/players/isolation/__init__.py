"""A bot as a program: a `process` that speaks the `protocol` of docs/protocol.md.

`program` is our side of it, and `serve` is the program that a Python bot runs in.
"""
