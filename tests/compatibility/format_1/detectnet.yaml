results_dir: /fixture/detectnet
seed: 1234
device: cpu
model:
  type: detectnet
  backbone: resnet10
  pretrained: /fixture/pdetectnet
  input_size: [64, 64]
  grayscale: false
  resize: stretch
  crop_fraction: 0.875
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
  freeze: 0
  freeze_batch_norm: false
  batch_norm_eps: null
  drop_path: null
  evaluation:
    iou: 0.5
    classes: {}
    confusion_threshold: 0.3
  coverage:
    center: [0.5, 0.5]
    radius: [0.5, 0.5]
    min_radius: 0.7
    dead_zone: 0.4
    classes: {}
  loss:
    class_weight: 1
    foreground_weight: 0.5
    objective_weights: [1, 10]
    objective_targets: [1, 1]
    classes: {}
  auto_weighting: true
  weight_limits: [0.0001, 0.9999]
  clustering:
    algorithm: dbscan
    coverage_threshold: 0.05
    eps: 0.3
    min_samples: 0.05
    score: max
    nms_iou: 0.5
    score_threshold: 0
    min_height: 0
    classes: {}
dataset:
  root: /fixture
  format: kitti
  classes: [circle, cross]
  class_map: {}
  train:
    - images: images
      labels: labels
      list: null
  val: []
  test: []
  val_fraction: null
  follow_file_links: false
  skip_unreadable: 0
  workers: null
  prefetch: 4
  cache_gb: 0
  ignore_classes: [DontCare]
  difficult: ignore
  crowds: ignore
  max_occlusion: 3
  max_truncation: 1
  allow_missing_labels: false
  augment:
    zoom_out: 0
    max_zoom_out: 4
    iou_crop: 0
    scale: [0.8, 1.25]
    affine:
      rotation: 0
      shear: 0
      translation: 0
    horizontal_flip: 0.5
    vertical_flip: 0
    color:
      brightness: 0.2
      contrast: 0.2
      saturation: 0.2
      hue: 0.02
      probability: 0.5
    mosaic: 0
    min_visible: 0.3
    min_size: 1
train:
  epochs: 60
  steps: null
  batch_size: 4
  accumulate: 1
  optimizer:
    type: adamw
    lr: 0.01
    weight_decay: 0.05
    decay_norms_and_biases: false
    l1: 0
    momentum: 0.9
    nesterov: false
    betas: [0.9, 0.999]
    eps: 1e-08
    groups:
      - match: head
        lr_scale: 10
        weight_decay: null
      - match: "*"
        lr_scale: 7
        weight_decay: null
  schedule:
    type: cosine
    warmup_steps: null
    warmup_fraction: null
    warmup_factor: 0.01
    min_factor: null
    milestones: [0.7, 0.9]
    gamma: 0.1
    factors: []
    power: 1
    soft_start: 0.1
    annealing: 0.7
  clip_grad_norm: null
  ema_decay: null
  validate_every: 1
  best_metric: box_ap
  early_stopping:
    patience: null
    min_delta: 0
  checkpoint_every: 60
  keep_checkpoints: 3
  max_restarts: 0
  log_every: null
  precision: auto
  loss_scale:
    initial: 65536
    growth: 2
    backoff: 0.5
    growth_interval: 2000
  qat: false
  channels_last: true
  tf32: true
  cudnn_autotune: true
  cuda_graph: false
  num_gpus: 1
  gpu_ids: []
  sync_batch_norm: false
  rank_timeout: 600
