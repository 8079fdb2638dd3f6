results_dir: /fixture/segformer
seed: 1234
device: cpu
model:
  type: segformer
  backbone: resnet10
  pretrained: /fixture/psegformer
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
  head_width: 4
  dropout: 0.1
  output: scores
  tile_overlap: 0.25
  loss:
    cross_entropy: 1
    dice: 0
    focal: 0
    focal_gamma: 2
    class_weights: {}
dataset:
  root: /fixture
  format: masks
  classes: ["0", "1"]
  class_map: {}
  train:
    - images: images
      labels: masks
      list: null
  val: []
  test: []
  val_fraction: null
  follow_file_links: false
  skip_unreadable: 0
  workers: null
  prefetch: 4
  cache_gb: 0
  ignore_index: null
  palette: null
  mask_suffix: null
  image_suffix: ""
  augment:
    scale: [0.5, 2]
    crop_size: null
    max_class_share: 0.75
    horizontal_flip: 0.5
    vertical_flip: 0
    color:
      brightness: 0.25
      contrast: 0.5
      saturation: 0.5
      hue: 0.05
      probability: 0.5
train:
  epochs: 20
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
  schedule:
    type: polynomial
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
  best_metric: miou
  early_stopping:
    patience: null
    min_delta: 0
  checkpoint_every: 20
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
