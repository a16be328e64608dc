"""The compose file's platform on this machine's loopback, with no container engine: `make stack`."""
