"""What is kept: rows through SQLAlchemy, images as blobs, and everything about a person encrypted."""
