model:
  type: detectnet
  backbone: resnet10
  input_size: [96, 128]
dataset:
  format: kitti
  train: {images: train/images, labels: train/labels}
  val: {images: val/images, labels: val/labels}
  augment: {vertical_flip: 0.5}
train:
  epochs: 10
  batch_size: 8
  validate_every: 5
  checkpoint_every: 5
  optimizer: {lr: 0.001, groups: []}
