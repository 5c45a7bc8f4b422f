"""Several ranks that train one agent: how they start, and how their messages travel."""
