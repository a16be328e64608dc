"""Batch jobs: the same code in a Celery worker, in the one-process server and in the command."""
