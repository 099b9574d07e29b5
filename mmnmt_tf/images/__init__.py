"""From photos to ResNet-50 feature maps, and the stores that hold them."""
