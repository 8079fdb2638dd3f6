# Fine-tunes DetectNet on ResNet-18 on a small part of KITTI:
#   fovea train -e configs/detectnet_kitti.yaml dataset.root=FOLDER
model:
  type: detectnet
  backbone: resnet18
  pretrained: timm/resnet18.a1_in1k
  input_size: [192, 640]
dataset:
  root: ../data/kitti_tiny
  format: kitti
  classes: [Car, Pedestrian, Cyclist]
  ignore_classes: [DontCare, Van, Person_sitting]   # KITTI's benchmark does not hold these two against a detector
  train: {images: training/image_2, labels: training/label_2, list: train.txt}
  val: {images: training/image_2, labels: training/label_2, list: val.txt}
train:
  epochs: 32
  batch_size: 2
  validate_every: 32
  checkpoint_every: 8
