# Fine-tunes DetectNet on ResNet-18 on the BCCD blood cells, in Pascal VOC's layout:
#   fovea train -e configs/detectnet.yaml dataset.root=FOLDER
model:
  type: detectnet
  backbone: resnet18
  pretrained: timm/resnet18.a1_in1k
  input_size: [240, 320]
dataset:
  root: ../data/bccd
  format: voc
  classes: [RBC, WBC, Platelets]
  train: {images: JPEGImages, labels: Annotations, list: ImageSets/Main/train.txt}
  val: {images: JPEGImages, labels: Annotations, list: ImageSets/Main/val.txt}
  test: {images: JPEGImages, labels: Annotations, list: ImageSets/Main/test.txt}
  augment: {vertical_flip: 0.5}
train:
  epochs: 10
  validate_every: 5
  checkpoint_every: 5
