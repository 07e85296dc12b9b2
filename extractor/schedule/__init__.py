"""Running unattended: the worker, the heartbeat, health, the daemon and the installers."""
