"""What belongs to this process as a whole: its machine, its rank, its signals and its imports."""
