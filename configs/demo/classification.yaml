model:
  type: classification
  backbone: resnet10
  input_size: [64, 64]
dataset:
  train: {images: train}
  val: {images: val}
  augment: {crop_area: [0.6, 1.0], vertical_flip: 0.5}
train:
  epochs: 6
  optimizer: {lr: 0.001}
