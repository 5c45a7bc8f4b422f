"""Intrinsic rewards behind one interface."""
