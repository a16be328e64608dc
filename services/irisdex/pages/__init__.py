"""Self-contained HTML pages: the explanation of a comparison, and the report of an evaluation."""
