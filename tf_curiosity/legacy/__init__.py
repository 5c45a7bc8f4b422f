"""Readers of the files that the originals wrote. They need none of the originals' libraries."""
