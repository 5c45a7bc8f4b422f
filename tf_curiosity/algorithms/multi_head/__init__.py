"""Several RND agents side by side, with a reward for differing from each other."""
