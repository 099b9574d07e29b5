"""The presets: trained models that are used by name."""
