"""An HTTP server for an export, and its page."""
