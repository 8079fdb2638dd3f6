# Trains a linear layer on a frozen DINOv2, from a folder with one subfolder of images per class:
#   fovea train -e configs/dinov2_probe.yaml dataset.train.images=FOLDER
model:
  type: classification
  backbone: dinov2_small
  pretrained: facebook/dinov2-small
  freeze: 12  # all its blocks
  input_size: [224, 224]
  interpolation: bicubic
dataset:
  format: folder
  train: {images: ../data/flowers}
  val_fraction: 0.2
  augment: {random_crop: false, horizontal_flip: 0}  # so that each image's features are computed once
train:
  epochs: 50
  batch_size: 32
  optimizer: {lr: 0.003, weight_decay: 10}  # so much decay that the layer forgets its random start
  validate_every: 10
  checkpoint_every: 25
