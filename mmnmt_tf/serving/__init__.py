"""The SavedModel export and its server."""
