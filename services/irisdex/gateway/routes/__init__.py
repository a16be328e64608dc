"""One module for each kind of resource. A function's name is its action in the audit log."""
