"""Celery workers. A message only says that there may be work: the work itself is in the database."""
