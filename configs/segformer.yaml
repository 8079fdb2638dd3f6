# Fine-tunes SegFormer's head on ResNet-18 on CamVid, in the 11-class layout of the SegNet tutorial:
#   fovea train -e configs/segformer.yaml dataset.root=FOLDER
# For MiT, add model.backbone=mit_b0 model.pretrained=nvidia/mit-b0; those weights are for non-commercial use only.
model:
  type: segformer
  backbone: resnet18
  pretrained: timm/resnet18.a1_in1k
  input_size: [360, 480]
dataset:
  root: ../data/camvid
  format: masks
  classes: [Sky, Building, Pole, Road, Pavement, Tree, SignSymbol, Fence, Car, Pedestrian, Bicyclist]
  ignore_index: 11
  train: {images: train, labels: trainannot}
  val: {images: val, labels: valannot}
  test: {images: test, labels: testannot}
  augment: {crop_size: [224, 224], scale: [0.75, 1.5]}
train:
  epochs: 40
  batch_size: 8
  validate_every: 10
  optimizer: {lr: 0.0005, weight_decay: 0.01}
