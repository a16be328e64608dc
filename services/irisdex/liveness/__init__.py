"""The pupil's reflex to light."""
