"""Setting up and looking after an installation: what `init`, `doctor` and `status` find out."""
