"""StarCraft II replays as a steps log."""
