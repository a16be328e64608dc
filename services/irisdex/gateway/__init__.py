"""The REST API: who may ask for what, and in which form. Recognition itself is the engine's."""
