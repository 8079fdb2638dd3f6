# Fine-tunes SSD on MobileNetV3-L on the BCCD blood cells, in Pascal VOC's layout:
#   fovea train -e configs/ssd_mobile.yaml dataset.root=FOLDER
model:
  type: ssd
  backbone: mobilenet_v3_large
  pretrained: timm/mobilenetv3_large_100.ra_in1k
  input_size: [240, 320]
  anchors:
    scales: [0.08, 0.17, 0.33, 0.67, 0.83]
    ratios: [[2]]
  loss: {box: 3}  # tight boxes take longer to learn than classes
dataset:
  root: ../data/bccd
  format: voc
  classes: [RBC, WBC, Platelets]
  train: {images: JPEGImages, labels: Annotations, list: ImageSets/Main/train.txt}
  val: {images: JPEGImages, labels: Annotations, list: ImageSets/Main/val.txt}
  test: {images: JPEGImages, labels: Annotations, list: ImageSets/Main/test.txt}
  augment: {scale: [0.9, 1.1]}
train:
  epochs: 29
  batch_size: 4
  ema_decay: 0.99
  validate_every: 7
  checkpoint_every: 7
  optimizer: {lr: 0.001}
