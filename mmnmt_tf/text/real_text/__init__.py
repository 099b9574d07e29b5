"""How a pretrained model meets real text: markup, literals, capitals, line breaks and hints."""
