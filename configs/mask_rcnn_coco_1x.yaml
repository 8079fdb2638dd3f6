# The standard 1x recipe for Mask R-CNN R50-FPN on COCO 2017, for eight GPUs. It is untested.
#   fovea train -e configs/mask_rcnn_coco_1x.yaml dataset.root=FOLDER
# With model.type=faster_rcnn it is Faster R-CNN's. Published results start from torchvision's IMAGENET1K_V1 weights,
# which model.pretrained takes as a file.
model:
  type: mask_rcnn
  backbone: resnet50
  pretrained: timm/resnet50.tv_in1k
  freeze: 2
  freeze_batch_norm: true
  input_size: [1344, 1344]   # batches are padded only as far as their images need
  max_short_side: 800
dataset:
  root: ../data/coco
  format: coco
  train: {images: train2017, labels: annotations/instances_train2017.json}
  val: {images: val2017, labels: annotations/instances_val2017.json}
  augment: {scale: [1, 1], color: {probability: 0}}
train:
  num_gpus: 8
  batch_size: 2
  steps: 90000
  fast_validation: true
  optimizer: {type: sgd, lr: 0.02, weight_decay: 0.0001, decay_norms_and_biases: true, groups: []}
  schedule: {type: step, milestones: [0.6667, 0.8889], warmup_steps: 1000, warmup_factor: 0.001}
