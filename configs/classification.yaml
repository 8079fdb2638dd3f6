# Fine-tunes ResNet-18 on a folder with one subfolder of images per class:
#   fovea train -e configs/classification.yaml dataset.train.images=FOLDER
model:
  type: classification
  backbone: resnet18
  pretrained: timm/resnet18.a1_in1k
  input_size: [224, 224]
dataset:
  format: folder
  train: {images: ../data/flowers}
  val_fraction: 0.2
train:
  epochs: 12
  batch_size: 32
