model:
  type: segformer
  backbone: resnet10   # from scratch, a convolutional backbone learns in a fraction of MiT's steps
  head_width: 64
  input_size: [96, 96]
dataset:
  classes: [ground, circle, cross, square, triangle]
  train: {images: train/images, labels: train/masks}
  val: {images: val/images, labels: val/masks}
  augment: {scale: [0.9, 1.1], vertical_flip: 0.5, color: {probability: 0}}
train:
  epochs: 12
  validate_every: 3
  optimizer: {lr: 0.001}
