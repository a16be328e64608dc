"""Value types, errors and stage protocols. NumPy only, and no I/O."""
