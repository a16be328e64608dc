"""The experiments of the two papers, from which their recipes also come."""
