# Fine-tunes SSD on ResNet-18 on the BCCD blood cells, in Pascal VOC's layout:
#   fovea train -e configs/ssd.yaml dataset.root=FOLDER
model:
  type: ssd
  backbone: resnet18
  pretrained: timm/resnet18.a1_in1k
  input_size: [240, 320]
  anchors:
    scales: [0.08, 0.2, 0.35, 0.55, 0.8]
    ratios: [[2]]
dataset:
  root: ../data/bccd
  format: voc
  classes: [RBC, WBC, Platelets]
  train: {images: JPEGImages, labels: Annotations, list: ImageSets/Main/train.txt}
  val: {images: JPEGImages, labels: Annotations, list: ImageSets/Main/val.txt}
  test: {images: JPEGImages, labels: Annotations, list: ImageSets/Main/test.txt}
  augment: {vertical_flip: 0.5}
train:
  epochs: 12
  validate_every: 4
  checkpoint_every: 4
  optimizer: {lr: 0.001}
