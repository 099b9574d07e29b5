"""The symbols that a model reads in place of words."""

GAP = "___"  # a missing word, which the model fills from the photo
PLACEHOLDERS = tuple("①②③④⑤⑥⑦⑧⑨⑩⑪⑫")  # each stands for one literal of a sentence
