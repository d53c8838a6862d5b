# One folder per layer.
