model:
  type: ssd
  backbone: resnet10
  input_size: [96, 128]
  min_stride: 16
  anchors: {scales: [0.3, 0.5, 0.7], ratios: [[2]]}
dataset:
  format: kitti
  train: {images: train/images, labels: train/labels}
  val: {images: val/images, labels: val/labels}
  augment: {vertical_flip: 0.5}
train:
  epochs: 14
  validate_every: 7
  checkpoint_every: 7
  optimizer: {lr: 0.001, groups: []}
