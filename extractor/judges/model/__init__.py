"""All that a model is asked: the prompts, the shapes of their answers, and checking those against what was sent."""
