"""How a photo steers a pretrained model: it chooses a word's meaning, a person's gender, or a gap's filling."""
