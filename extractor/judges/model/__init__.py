"""All that a model is asked: the prompts, the shapes of its answers, and the checks on those answers."""
