"""The spaces in which curiosity predicts what comes next."""
