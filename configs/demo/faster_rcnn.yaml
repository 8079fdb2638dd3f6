model:
  type: faster_rcnn
  backbone: resnet10
  input_size: [96, 128]
  fpn: {width: 64, min_stride: 8}
  rpn: {anchor_sizes: [32, 48, 64, 96], candidates: 200, proposals: 50}
  box_head: {hidden: [256], samples: 32}
dataset:
  format: kitti
  train: {images: train/images, labels: train/labels}
  val: {images: val/images, labels: val/labels}
  augment: {vertical_flip: 0.5}
train:
  epochs: 12
  batch_size: 8
  validate_every: 6
  checkpoint_every: 6
  optimizer: {lr: 0.001, groups: []}
