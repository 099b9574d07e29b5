"""The installed configs."""
