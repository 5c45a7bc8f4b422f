"""What each command does, for the command line and the Python API alike.

Each checks what it can before it imports TensorFlow, which takes seconds, and the rest before it
changes a file.
"""
