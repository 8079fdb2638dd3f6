# Fine-tunes SSD on ResNet-18 on a small part of KITTI:
#   fovea train -e configs/ssd_kitti.yaml dataset.root=FOLDER
model:
  type: ssd
  backbone: resnet18
  pretrained: timm/resnet18.a1_in1k
  input_size: [192, 640]
  anchors:
    scales: [0.12, 0.25, 0.5, 0.8, 1.1]
    ratios: [[1.5, 2.5]]
dataset:
  root: ../data/kitti_tiny
  format: kitti
  classes: [Car, Pedestrian, Cyclist]
  ignore_classes: [DontCare, Van, Person_sitting]   # KITTI's benchmark does not hold these two against a detector
  train: {images: training/image_2, labels: training/label_2, list: train.txt}
  val: {images: training/image_2, labels: training/label_2, list: val.txt}
  augment: {scale: [0.7, 1.5]}
train:
  epochs: 20
  batch_size: 4
  validate_every: 20
  checkpoint_every: 10
  optimizer: {lr: 0.001}
