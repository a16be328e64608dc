"""The long-running processes that `irisdex serve` starts."""
