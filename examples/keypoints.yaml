# For the program of keypoints.cpp:
#   draw_arrows arrows
#   keypoints train -e keypoints.yaml -r run dataset.root=arrows
model:
  type: keypoints
  backbone: resnet10
  input_size: [64, 64]
  hidden: 128
dataset:
  train: {images: ., labels: points.txt}
  val_fraction: 0.2
train:
  epochs: 12
  batch_size: 16
  validate_every: 4
  checkpoint_every: 4
  optimizer: {lr: 0.002}
