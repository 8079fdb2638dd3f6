results_dir: /fixture/classification
seed: 1234
device: cpu
model:
  type: classification
  backbone: resnet10
  pretrained: /fixture/pclassification
  input_size: [64, 64]
  grayscale: false
  resize: center_crop
  crop_fraction: 0.875
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
  freeze: 0
  freeze_batch_norm: false
  batch_norm_eps: null
  drop_path: null
  dropout: null
  deepstream_style: caffe
  loss:
    label_smoothing: 0
dataset:
  root: /fixture
  format: folder
  classes: [circle, cross, square, triangle]
  class_map: {}
  train:
    - images: train
      labels: null
      list: null
  val:
    - images: val
      labels: null
      list: null
  test: []
  val_fraction: null
  follow_file_links: false
  skip_unreadable: 0
  workers: null
  prefetch: 4
  cache_gb: 0
  augment:
    random_crop: true
    crop_area: [0.3, 1]
    crop_ratio: [0.75, 1.333]
    horizontal_flip: 0.5
    vertical_flip: 0
    color:
      brightness: 0
      contrast: 0
      saturation: 0
      hue: 0
      probability: 1
    rand_augment:
      operations: 0
      magnitude: 9
    erase: 0
    mixup: 0
    cutmix: 0
    mix_probability: 1
train:
  epochs: 2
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
    groups: []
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
  best_metric: top1
  early_stopping:
    patience: null
    min_delta: 0
  checkpoint_every: 2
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
