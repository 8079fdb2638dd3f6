# Fine-tunes a narrow Faster R-CNN on ResNet-18 on the BCCD blood cells, in Pascal VOC's layout:
#   fovea train -e configs/faster_rcnn.yaml dataset.root=FOLDER
# On a GPU, leave out fpn, rpn and box_head for the published sizes.
model:
  type: faster_rcnn
  backbone: resnet18
  pretrained: timm/resnet18.a1_in1k
  input_size: [240, 320]
  fpn: {width: 64}
  rpn: {anchor_sizes: [16, 32, 64, 128, 256], candidates: 500, proposals: [500, 300]}
  box_head: {hidden: [256, 256], samples: 256}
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
  optimizer: {lr: 0.001}
