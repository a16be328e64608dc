"""The whole platform on this machine's loopback, with no container engine: `make stack`."""
