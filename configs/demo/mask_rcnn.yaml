model:
  type: mask_rcnn
  backbone: resnet10
  input_size: [96, 128]
  fpn: {width: 32, min_stride: 4}
  rpn: {anchor_sizes: [24, 32, 48, 64, 96], candidates: 200, proposals: 50}
  box_head: {hidden: [256], samples: 32}
  mask_head: {convolutions: [32, 32]}
  nms: {max_detections: 20}
dataset:
  format: instance_masks
  classes: [shape]
  train: {images: train/images, labels: train/instances}
  val: {images: val/images, labels: val/instances}
  augment: {vertical_flip: 0.5}
train:
  epochs: 8
  batch_size: 8
  validate_every: 4
  checkpoint_every: 4
  optimizer: {lr: 0.001, groups: []}
