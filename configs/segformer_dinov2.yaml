# Fine-tunes SegFormer's head on DINOv2 on CamVid, in the 11-class layout of the SegNet tutorial:
#   fovea train -e configs/segformer_dinov2.yaml dataset.root=FOLDER
model:
  type: segformer
  backbone: dinov2_small
  pretrained: facebook/dinov2-small
  input_size: [504, 672]  # enlarged, for thin things
  freeze: 4
  loss: {dice: 2}  # for the rare classes
dataset:
  root: ../data/camvid
  format: masks
  classes: [Sky, Building, Pole, Road, Pavement, Tree, SignSymbol, Fence, Car, Pedestrian, Bicyclist]
  ignore_index: 11
  train: {images: train, labels: trainannot}
  val: {images: val, labels: valannot}
  test: {images: test, labels: testannot}
  augment: {crop_size: [224, 224], scale: [0.75, 1.5], max_class_share: 0.5}
train:
  epochs: 39
  batch_size: 4
  validate_every: 9
  checkpoint_every: 9
  optimizer: {lr: 0.00005, layer_decay: 0.85, weight_decay: 0.01, groups: [{match: head, lr_scale: 60}]}
