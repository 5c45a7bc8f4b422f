"""garage's algorithms, by their loops. `tf_curiosity.garage` has their classes for scripts."""
