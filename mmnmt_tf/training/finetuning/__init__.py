"""`finetune`: teaches a copy of a model the translations in a user's table."""
