# Fine-tunes a narrow Mask R-CNN on ResNet-18 on data in COCO's layout:
#   fovea train -e configs/mask_rcnn.yaml dataset.root=FOLDER
# On a GPU, leave out fpn, rpn, box_head and mask_head for the published sizes.
model:
  type: mask_rcnn
  backbone: resnet18
  pretrained: timm/resnet18.a1_in1k
  input_size: [320, 320]
  fpn: {width: 64}
  rpn: {anchor_sizes: [16, 32, 64, 128, 256], candidates: 500, proposals: [500, 300]}
  box_head: {hidden: [256, 256], samples: 128}
  mask_head: {convolutions: [64, 64, 64, 64]}
dataset:
  root: ../data/coco
  format: coco
  train: {images: train2017, labels: annotations/instances_train2017.json}
  val: {images: val2017, labels: annotations/instances_val2017.json}
train:
  batch_size: 2
  optimizer: {lr: 0.0004}
