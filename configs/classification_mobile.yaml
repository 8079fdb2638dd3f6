# Fine-tunes MobileNetV3-L on a few hundred images, in a folder with one subfolder per class:
#   fovea train -e configs/classification_mobile.yaml dataset.train.images=FOLDER
model:
  type: classification
  backbone: mobilenet_v3_large
  pretrained: timm/mobilenetv3_large_100.ra_in1k
  input_size: [224, 224]
dataset:
  format: folder
  train: {images: ../data/flowers}
  val_fraction: 0.2
train:
  epochs: 16
  batch_size: 18
  optimizer: {groups: [{match: head.output, lr_scale: 10}]}  # fresh weights have far to go in a short run
