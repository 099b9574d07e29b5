"""What makes training quick, and changes no result. docs/fast-training.md explains it."""
