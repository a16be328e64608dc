"""gRPC between the services: stubs, packing, errors and mutual authentication."""
